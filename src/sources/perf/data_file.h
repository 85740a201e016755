/*
 * The perf.data container, as `perf record` writes it to a file or a pipe, compressed or not.
 *
 *     struct sky_perf_file file;
 *     SKY_TRY(sky_perf_file_open(&file, "perf.data"));
 *     sky_perf_file_sort(&file);
 *     for (size_t i = 0; i < file.records.count; i++)
 *         sky_perf_file_record(&file, i, &record);
 *     sky_perf_file_close(&file);
 */
#pragma once

#include "base/file.h"
#include "base/intern.h"
#include "sources/perf/records.h"

/* A file of events that share a ring has a few; the limit only stops absurd ones. */
enum {
    SKY_PERF_MAX_EVENTS = 4096
};

struct sky_perf_event {
    struct perf_event_attr attr;
    const char *name; /* "cycles:ppp"; NULL if the file does not say */
};

struct sky_perf_build_id {
    const uint8_t *bytes;
    size_t size;
};

struct sky_perf_entry {
    uint64_t time;
    uint64_t place : 63; /* an offset into the file, or into what was decompressed */
    uint64_t compressed : 1;
};

struct sky_perf_file {
    SKY_VEC(struct sky_perf_event) events;
    SKY_VEC(struct sky_perf_entry) records; /* in file order, until sorted; each one decodes */
    const char *arch;                       /* as uname gives it; NULL if the file does not say */
    bool has_auxtrace;                      /* there is an AUXTRACE_INFO record */
    /* Why the records end early, or "". Those before the damage are kept. */
    char damage[160];

    /* The rest is private. */
    struct sky_mapped mapped;
    const uint8_t *bytes;
    size_t size;
    struct sky_map event_by_id;
    struct sky_intern build_id_paths;
    SKY_VEC(struct sky_perf_build_id) build_ids;
    struct ZSTD_DCtx_s *decompressor;
    SKY_VEC(uint8_t) decompressed;
    size_t decompressed_used;
};

/* Each returns 0 or a sky_error, and leaves nothing to close after a failure. */
int sky_perf_file_open(struct sky_perf_file *file, const char *path);
/* `bytes` must last until the file is closed. */
int sky_perf_file_parse(struct sky_perf_file *file, const uint8_t *bytes, size_t size);
void sky_perf_file_close(struct sky_perf_file *file);

/* Orders the records by time. Those without one stay behind the record that they followed. */
void sky_perf_file_sort(struct sky_perf_file *file);
/* The record's pointers last until the file is closed. */
void sky_perf_file_record(const struct sky_perf_file *file, size_t index,
                          struct sky_perf_record *record);
/* The build id that perf noted for a mapped file; of size 0 if there is none. */
struct sky_perf_build_id sky_perf_file_build_id(const struct sky_perf_file *file, const char *path);
