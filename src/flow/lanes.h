/*
 * Counts several chunks at once on one core. Each step of a walk waits for a load that depends on
 * the last, often from beyond the first cache; taking turns between walks overlaps those waits.
 * The lanes share one graph, so chunks of different spaces, or with a change of code between them,
 * take their turns whole.
 */
#pragma once

#include "flow/cursor_state.h"
#include "flow/stride.h"

/* Zeroed at first. */
struct sky_lanes {
    const struct sky_counter *counter;     /* NULL to measure only */
    struct sky_cursor *cursors[SKY_LANES]; /* those in use come first, oldest first */
    unsigned busy;
    bool failed;
    unsigned solo; /* chunks to take one at a time, since code was changing */
};

/* Takes over the chunk that `source` has selected, and works until a lane is free again. The
 * source, which is the same each time, lends its graphs. */
int sky_lanes_add(struct sky_lanes *lanes, struct sky_cursor *source);

/* Finishes all chunks and flushes the counts. Frees the lanes, even on failure. */
int sky_lanes_finish(struct sky_lanes *lanes, struct sky_cursor *source);
