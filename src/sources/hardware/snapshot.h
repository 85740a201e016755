/*
 * A CoreSight snapshot folder, as Arm's debuggers and the CoreSight Access Library save it:
 * snapshot.ini lists a file per device (cores with their memory dumps, trace sources with their
 * registers) and one that says which source traced which core into which buffer.
 */
#pragma once

#include "base/file.h"
#include "base/overlay.h"
#include "base/vec.h"
#include "sources/hardware/etm_unit.h"
#include "sources/hardware/ini.h"

struct snapshot_dump {
    const char *path;
    uint64_t address, offset, size;
    const uint8_t *bytes;
};

struct snapshot_device {
    const char *name, *type;
    bool is_etm; /* an ETMv4 or ETE trace source */
    struct etm_unit unit;
    SKY_VEC(struct snapshot_dump) dumps;
    /* Of an ETM: the core that it traced and the buffer that it fed, or NULL. */
    const struct snapshot_device *core;
    const struct snapshot_buffer *buffer;
};

struct snapshot_buffer {
    const char *name;
    bool framed; /* CoreSight's 16-byte frames, not the bare bytes of one source */
    struct sky_mapped data;
};

struct snapshot {
    const char *folder;
    SKY_VEC(struct snapshot_device) devices;
    SKY_VEC(struct snapshot_buffer) buffers;
    SKY_VEC(struct sky_mapped) files;
    struct sky_arena arena;
};

/*
 * Reads the folder at `path`, or the one that holds the snapshot.ini at `path`. Fails unless an
 * ETM has both a core and a buffer. Files outside the folder are refused: a snapshot may come from
 * someone else, and its dumps are copied into the trace. Free the snapshot even after a failure.
 */
int snapshot_read(struct snapshot *snapshot, const char *path);
void snapshot_free(struct snapshot *snapshot);
