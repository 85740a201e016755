/*
 * Paths: where a node leads, given the next SKY_PATH_BITS outcomes. The fast walks take one path
 * per step, so they pay for neither the blocks on it nor the branches between them.
 *
 * A path stops where the outcomes run out, and after a branch that takes a target. Paths are found
 * on first use and kept in a hash table, which is emptied when it reaches its greatest size. Runs
 * are counted per path, and settled on the blocks later.
 */
#pragma once

#include "flow/graph.h"

enum {
    SKY_PATH_BITS = 8
};

/* What else ends a path. A table holds paths of one mode. */
enum sky_memo_mode {
    SKY_MEMO_PACKED = 1,  /* before a second call: a path pushes one return address at most */
    SKY_MEMO_WATCH = 2,   /* after a watched exit */
    SKY_MEMO_INDIRECT = 4 /* before a branch that takes a target */
};

/*
 * An effect, from bit 0 up:
 *   outcomes used: 4 | 0: 2 | takes a target: 1 | is a packed return: 1 | instructions: 12 |
 *   node to push: 22 | next node: 22
 * It is 0 while the path is unknown, or if it cannot take even one block.
 */
enum {
    SKY_EFFECT_TARGET = 1 << 6,
    SKY_EFFECT_RETURN = 1 << 7,
    SKY_EFFECT_COUNT_SHIFT = 8,
    SKY_EFFECT_MAX_COUNT = (1 << 12) - 1,
    SKY_EFFECT_PUSH_SHIFT = 20,
    SKY_EFFECT_NEXT_SHIFT = SKY_EFFECT_PUSH_SHIFT + SKY_NODE_BITS
};

struct sky_path {
    uint64_t effect;
    uint32_t key; /* the node, then the outcomes; 0 in a free slot */
    union {
        uint32_t runs;
        uint32_t exit; /* SKY_MEMO_WATCH: twice the node plus the way of a watched exit, or 0 */
    };
};

static inline uint32_t sky_path_key(uint32_t node, uint64_t outcomes)
{
    return node << SKY_PATH_BITS | (outcomes & ((1U << SKY_PATH_BITS) - 1));
}

/* The slot that holds `key`, or else the free one for it. */
static inline struct sky_path *sky_path_slot(struct sky_path *paths, uint32_t capacity,
                                             uint32_t key)
{
    uint32_t slot = key * 0x9e3779b1U >> (__builtin_clz(capacity) + 1);
    while (SKY_UNLIKELY(paths[slot].key != key) && paths[slot].key)
        slot = (slot + 1) & (capacity - 1);
    return &paths[slot];
}

/* Makes the table ready for this mode. */
int sky_memo_select(struct sky_graph *graph, unsigned mode);

/* Finds a path and adds it, which may move the table and the nodes. Returns 0 if it is empty. */
int sky_memo_learn(struct sky_graph *graph, uint32_t key);

/* To be called when a path's runs have just become 1, or wrapped around to 0. */
int sky_memo_note_runs(struct sky_graph *graph, struct sky_path *path);

/* Moves all runs from paths to nodes. */
int sky_memo_settle(struct sky_graph *graph);

/* Settles and forgets the paths that cross a node. */
int sky_memo_forget(struct sky_graph *graph, uint32_t node);

void sky_memo_free(struct sky_memo *memo);
