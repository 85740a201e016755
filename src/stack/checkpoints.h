/*
 * Checkpoints: a thread's frames at the start of some of its chunks. A packed trace stores them, so
 * that a walk need not begin at the start of a long thread. Processes that park stacks have none.
 */
#pragma once

#include "format/bytes.h"
#include "query/query.h"
#include "stack/tracker.h"

/* Walks the trace's long threads. Returns 0 or a sky_error; free `bytes` in both cases. */
int sky_checkpoints_make(struct sky_buffer *bytes, const struct sky_query *query);

struct sky_checkpoint {
    uint32_t chunk;
    struct sky_bytes state; /* empty if there is no checkpoint */
};

/*
 * Finds the last checkpoint of each thread that lies before position `before[thread]`.
 * `found` is by thread too, and zeroed.
 */
void sky_checkpoints_find(struct sky_trace *trace, const uint64_t *before,
                          struct sky_checkpoint *found);

/* Gives a new tracker its frames, just before the chunk's first instruction at `pc`. */
int sky_checkpoint_restore(struct sky_tracker *tracker, struct sky_bytes state, uint64_t pc);
