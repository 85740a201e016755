/*
 * Shows an observer the call stacks of everything that a query selects (its function filter aside).
 *
 * A stack depends on all that came before it, so one core follows it, and also covers what the
 * selection depends on: the start of its threads, the parents of forked children, and threads that
 * hand goroutines or fibres over. Those threads take turns, so an observer must keep what it knows
 * of a thread by tracker->thread; and its callbacks come one at a time, from any of our threads.
 * Samples pass as stacks that last as long as their weight.
 */
#pragma once

#include "query/query.h"
#include "stack/tracker.h"

struct sky_stack_walk {
    /*
     * The only input. If not 0, a thread is followed through this many of its last chunks at most,
     * which bounds the time. Outer frames are then missing, and positions count from there.
     */
    uint32_t last_chunks;

    struct sky_routines routines;
    /* These are known before the first callback. */
    bool sampled;
    bool shortened;   /* by `last_chunks` */
    bool weighted;    /* samples differ in weight, and count by it */
    const char *unit; /* of costs and positions: "instructions", "samples", or that of weights */
};

/* Returns 0 or a negative sky_error. Free `walk->routines` even after a failure. */
int sky_stack_walk(struct sky_stack_walk *walk, const struct sky_query *query,
                   const struct sky_stack_observer *observer);

/* Whether each call and return has a time stamp. */
bool sky_stack_has_call_times(const struct sky_trace *trace);
