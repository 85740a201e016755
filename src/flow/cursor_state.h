/* The cursor, as the parallel driver and the packer see it. */
#pragma once

#include "flow/walk.h"

struct sky_cursor {
    struct sky_walk walk;
    uint32_t thread;
    uint32_t chunk, chunk_end; /* the current one, and the first beyond the range */
    bool loaded;               /* the walk is in `chunk` */
    bool keeps_lengths;        /* it tells the trace what it counts in raw chunks */
    bool starts;               /* the next step is the first of a segment or of the range */
    uint64_t from, to;
    struct sky_step held; /* what is left of a step that a limit divided; its count may be 0 */
};

/* Selects the range [from, to) of consecutive chunks, the first of which starts at `position`. */
void sky_cursor_select(struct sky_cursor *cursor, uint32_t chunk, uint32_t chunks,
                       uint64_t position, uint64_t from, uint64_t to);

/* Counts a raw chunk and tells the trace. This replaces the cursor's range. */
int sky_cursor_measure(struct sky_cursor *cursor, uint32_t chunk);
