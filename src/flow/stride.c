/*
 * The fast walks: one loop over paths (flow/memo.h), compiled once for each use.
 *
 * Its speed is the latency from one path to the next, so it has no branch that depends on the
 * traced program: targets and the return stack are applied with masks.
 */
#include "flow/memo.h"
#include "flow/walk.h"

enum purpose {
    SKIP,
    COUNT,
    WATCH
};

/* Why the loop stopped. */
enum stop {
    STOP_DONE,
    STOP_UNKNOWN_PATH,
    STOP_NEW_RUNS
};

struct stride {
    uint64_t limit;
    struct sky_step *step, *step_end;
    uint32_t key;          /* of the unknown path */
    struct sky_path *path; /* with the new runs */
};

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* `mask` is all ones or all zeros. */
ALWAYS_INLINE uint32_t choose(uint32_t mask, uint32_t if_set, uint32_t if_clear)
{
    return (if_set & mask) | (if_clear & ~mask);
}

/* Always writes a step, and keeps it if the path ends in a watched exit. */
ALWAYS_INLINE struct sky_step *stride_emit(struct sky_step *step, const struct sky_node *nodes,
                                           uint32_t exit, const struct sky_pace *pace)
{
    const struct sky_node *node = &nodes[exit / 2];
    uint16_t count = node->count[exit % 2];
    *step = (struct sky_step){.block = node->block,
                              .position = pace->position - count,
                              .next = nodes[pace->node].address,
                              .count = count,
                              .branch = node->branch,
                              .taken = exit % 2 == SKY_WAY_TAKEN};
    return step + (exit != 0);
}

ALWAYS_INLINE enum stop stride_loop(struct sky_walk *walk, struct stride *stride,
                                    enum purpose purpose, bool packed)
{
    struct sky_path *paths = walk->graph->memo.paths;
    const uint32_t capacity = walk->graph->memo.capacity;
    const struct sky_node *nodes = walk->graph->nodes.items;
    const uint8_t *outcomes = walk->outcomes.data;
    const uint64_t limit = stride->limit;
    struct sky_step *step = stride->step;
    struct sky_pace pace = walk->pace;
    uint64_t upcoming = sky_walk_outcomes(outcomes, pace.outcome);
    enum stop stop = STOP_DONE;

    /* An outcome is always left over, so no path can pass the end of the segment. */
    while (pace.outcome + SKY_PATH_BITS < pace.outcome_end &&
           (purpose != WATCH || step < stride->step_end)) {
        uint32_t key = sky_path_key(pace.node, upcoming);
        struct sky_path *path = sky_path_slot(paths, capacity, key);
        uint64_t effect = path->effect;
        if (SKY_UNLIKELY(!effect)) {
            stride->key = key;
            stop = STOP_UNKNOWN_PATH;
            break;
        }
        uint64_t position =
            pace.position + (effect >> SKY_EFFECT_COUNT_SHIFT & SKY_EFFECT_MAX_COUNT);
        uint32_t takes = !!(effect & SKY_EFFECT_TARGET),
                 pops = packed && (effect & SKY_EFFECT_RETURN);
        if (SKY_UNLIKELY(
                position >= limit || pace.target + takes > pace.target_end ||
                (packed && ((pace.targets_left - takes - pops) | (pace.predicted - pops)) < 0)))
            break;

        /* Loaded from the old place, so that it need not wait for the path. */
        upcoming = sky_walk_outcomes(outcomes, pace.outcome) >> (effect & 63);
        pace.outcome += effect & 63;
        pace.position = position;
        pace.node = (effect >> SKY_EFFECT_NEXT_SHIFT) | (*pace.target & (0 - takes));
        pace.target += takes;
        if (packed) {
            uint32_t push = effect >> SKY_EFFECT_PUSH_SHIFT & ((1U << SKY_NODE_BITS) - 1);
            pace.top += push != 0;
            uint32_t top = choose(0 - (push != 0), push, walk->return_stack[pace.top]);
            walk->return_stack[pace.top] = top;
            pace.node |= top & (0 - pops);
            pace.top -= pops;
            pace.predicted -= pops;
            pace.targets_left -= takes + pops;
        }
        if (purpose == WATCH)
            step = stride_emit(step, nodes, path->exit, &pace);
        if (purpose == COUNT && SKY_UNLIKELY(++path->runs <= 1)) {
            stride->path = path;
            stop = STOP_NEW_RUNS;
            break;
        }
    }
    if (!packed)
        pace.targets_left -= pace.target - walk->pace.target;
    walk->pace = pace;
    stride->step = step;
    return stop;
}

ALWAYS_INLINE int stride_run(struct sky_walk *walk, struct stride *stride, enum purpose purpose,
                             unsigned mode)
{
    if (walk->pace.outcome + SKY_PATH_BITS >= walk->pace.outcome_end)
        return 0;
    stride->limit = SKY_MIN(stride->limit, walk->ceiling);
    SKY_TRY(sky_memo_select(walk->graph,
                            (mode & ~SKY_MEMO_PACKED) | (walk->packed ? SKY_MEMO_PACKED : 0)));
    for (;;) {
        enum stop stop = walk->packed ? stride_loop(walk, stride, purpose, true)
                                      : stride_loop(walk, stride, purpose, false);
        if (stop == STOP_DONE)
            return 0;
        if (stop == STOP_NEW_RUNS) {
            SKY_TRY(sky_memo_note_runs(walk->graph, stride->path));
            continue;
        }
        int learnt = sky_memo_learn(walk->graph, stride->key);
        if (learnt <= 0)
            return learnt;
    }
}

/* Paths of any mode will do, so it keeps those that the cursor is going to need. */
int sky_stride_skip(struct sky_walk *walk, uint64_t limit)
{
    unsigned mode = walk->audience.watch ? SKY_MEMO_WATCH : walk->graph->memo.mode;
    return stride_run(walk, &(struct stride){.limit = limit}, SKIP, mode);
}

int sky_stride_count(struct sky_walk *walk, uint64_t limit)
{
    unsigned mode = walk->audience.counter.indirect ? SKY_MEMO_INDIRECT : 0;
    return stride_run(walk, &(struct stride){.limit = limit}, COUNT, mode);
}

int sky_stride_watch(struct sky_walk *walk, uint64_t limit, struct sky_step *steps, int capacity)
{
    struct stride stride = {.limit = limit, .step = steps, .step_end = steps + capacity};
    SKY_TRY(stride_run(walk, &stride, WATCH, SKY_MEMO_WATCH));
    return (int)(stride.step - steps);
}
