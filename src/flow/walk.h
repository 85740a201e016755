/*
 * The walk through one chunk. It knows nothing of ranges or threads: flow/cursor.h adds those.
 *
 * sky_walk_item() moves to the next segment or event. While `running`, sky_walk_step() takes one
 * block; it is the definition of the walk. The strides take many, and leave all that is unusual,
 * such as the end of a segment, to it.
 */
#pragma once

#include "flow/graph.h"
#include "format/control.h"
#include "format/record.h"

enum {
    SKY_RETURN_STACK = 256,
    SKY_WALK_GRAPHS = 8
};

/* What a step changes. */
struct sky_pace {
    uint64_t position;
    uint64_t outcome, outcome_end;       /* bit numbers in the chunk */
    const uint32_t *target, *target_end; /* nodes */
    int64_t targets_left;                /* in the segment, with returns that the stack predicts */
    int64_t predicted;                   /* returns before the next one that takes a target */
    uint32_t node;
    uint8_t top; /* of the return stack, which wraps around */
};

/* Zeroed at first, but for the trace. */
struct sky_walk {
    struct sky_trace *trace;
    struct sky_audience audience;
    struct sky_graph *graphs[SKY_WALK_GRAPHS]; /* most recent first */
    struct sky_graph *graph;                   /* the chunk's, or NULL before its first segment */

    const struct sky_trace_chunk *chunk;
    uint64_t start, ceiling; /* positions; a packed chunk states its length */
    bool packed;
    struct sky_payload payload;
    struct sky_control_reader control;
    struct sky_bytes outcomes;
    struct sky_input target_bytes, returns;
    SKY_VEC(uint32_t) targets, dictionary; /* nodes */
    uint32_t return_stack[SKY_RETURN_STACK];

    struct sky_pace pace;
    bool running;
    uint32_t last_node; /* of the last step */
    uint64_t pc;        /* where the last segment stopped */

    const struct sky_event *event;
    struct sky_event gap;
    bool gap_is_next;
};

void sky_walk_free(struct sky_walk *walk);

/* Starts a chunk, whose first instruction is to have `position`. */
int sky_walk_load(struct sky_walk *walk, uint32_t chunk, uint64_t position);

/* Returns an enum sky_item. Without `run`, segments are passed over. */
int sky_walk_item(struct sky_walk *walk, bool run);

/* Returns 1 with a step, or 0 if the segment stopped without one. */
int sky_walk_step(struct sky_walk *walk, struct sky_step *step);

/* Reports the counts of all graphs. */
int sky_walk_flush(struct sky_walk *walk);

/* Replaces the watch function, and so forgets all blocks. */
void sky_walk_watch(struct sky_walk *walk, sky_watch_fn *watch, void *context);

/* Strides stop before position `limit`. Only the last returns anything: a number of steps. */
int sky_stride_skip(struct sky_walk *walk, uint64_t limit);
int sky_stride_count(struct sky_walk *walk, uint64_t limit);
int sky_stride_watch(struct sky_walk *walk, uint64_t limit, struct sky_step *steps, int capacity);

static inline uint64_t sky_walk_outcomes(const uint8_t *outcomes, uint64_t bit)
{
    return sky_load64(outcomes + bit / 8) >> bit % 8;
}

/* Of the next block, while running. */
static inline uint64_t sky_walk_address(const struct sky_walk *walk)
{
    return walk->graph->nodes.items[walk->pace.node].address;
}

/* Turn target streams into nodes. The list stops early at an id or code that stands for nothing. */
int sky_targets_of_segment(struct sky_walk *walk, struct sky_bytes ids);
int sky_targets_of_chunk(struct sky_walk *walk);
