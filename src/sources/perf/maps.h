/* Which code each process has mapped, as perf's records tell it. A zeroed one is empty. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "sources/perf/records.h"

/* Ranges of all live processes together. */
enum {
    SKY_PERF_MAX_RANGES = 1 << 23
};

struct sky_perf_range {
    uint64_t address, size;
    uint64_t offset; /* of `address` in the file */
    uint32_t tag;    /* the caller's name for what is mapped */
};

typedef SKY_VEC(struct sky_perf_range) sky_perf_ranges;

struct sky_perf_maps {
    struct sky_map index_by_pid; /* from 1 */
    SKY_VEC(sky_perf_ranges) processes;
    size_t range_count;
};

/* Each returns 0 or a sky_error. A new range hides what it overlaps. */
int sky_perf_maps_add(struct sky_perf_maps *maps, uint32_t pid, struct sky_perf_range range);
int sky_perf_maps_fork(struct sky_perf_maps *maps, uint32_t parent, uint32_t child);
/* For an exec or an exit. */
void sky_perf_maps_clear(struct sky_perf_maps *maps, uint32_t pid);
/* NULL if nothing is mapped there. The result lasts until the next change. */
const struct sky_perf_range *sky_perf_maps_find(const struct sky_perf_maps *maps, uint32_t pid,
                                                uint64_t address);
void sky_perf_maps_free(struct sky_perf_maps *maps);
