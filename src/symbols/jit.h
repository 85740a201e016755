/*
 * For sources: puts the names that a JIT compiler published into a trace. Each function returns
 * how many it wrote, or a negative sky_error. Entries that make no sense are skipped.
 */
#pragma once

#include "format/writer.h"

/* Zero the fields that you do not need. */
struct sky_jit_reader {
    struct sky_writer *writer;
    uint32_t space;
    /*
     * The names hold from this generation on. To tell apart code that used the same address at
     * different times, read again whenever code changes, or give `generation_at`.
     */
    uint32_t generation;
    /* The generation at a CLOCK_MONOTONIC time, for jitdump's entries. */
    uint32_t (*generation_at)(void *context, uint64_t time);
    void *context;
    /* How far each file has been read, so that the next call goes on from there. */
    uint64_t map_offset, dump_offset;
};

/*
 * Reads /tmp/perf-PID.map, if there is one. A file that was last written before `started`
 * (CLOCK_MONOTONIC) was left by an earlier process with that pid, and is ignored.
 */
int sky_jit_read_process_map(struct sky_jit_reader *reader, uint32_t pid, uint64_t started);
int sky_jit_read_map(struct sky_jit_reader *reader, const char *path);

/* A JIT announces its jitdump file by mapping it as executable: this knows it by its name. */
bool sky_jit_is_dump(const char *path);
int sky_jit_read_dump(struct sky_jit_reader *reader, const char *path);
