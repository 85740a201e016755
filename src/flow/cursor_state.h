/* The cursor, as the parallel driver and the packer see it. */
#pragma once

#include "flow/walk.h"

struct sky_cursor {
    struct sky_walk walk;
    struct sky_graphs graphs; /* the walk's, unless it borrows those of another cursor */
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

/* Takes plain steps, one at least, until a stride can take over. Returns 1 then, or 0 at the end
 * of the range. With `counts`, it counts for the audience of the walk's graphs. */
int sky_cursor_prepare_stride(struct sky_cursor *cursor, bool counts);
