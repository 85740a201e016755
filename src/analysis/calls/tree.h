/*
 * The call tree: one node for each distinct chain of functions, and the lengths of each function's
 * calls. PLT stubs count to the caller, and a function's cold part to the function.
 */
#pragma once

#include "analysis/calls/distribution.h"
#include "stack/walk.h"

/*
 * Chains that are deeper than this, or new once there are this many, keep their innermost two
 * functions under a node "[frames omitted]". So self costs and calls stay exact.
 */
enum {
    SKY_MAX_TREE_DEPTH = 512,
    SKY_MAX_TREE_NODES = 1 << 24
};

struct sky_call_node {
    uint64_t self; /* instructions, or the weight of samples */
    uint64_t calls : 54, depth : 10;
    uint32_t parent; /* an earlier node; node 0 is the root, and stands for no function */
    uint32_t routine;
    /* Guesses that save most searches: the child that ran last, and the sibling that ran next. */
    uint32_t last_child, successor;
};

struct sky_callee {
    const struct sky_function *function; /* NULL for an id that is not in use */
    struct sky_distribution *lengths;    /* in instructions; NULL if no call has ended */
    struct sky_distribution *times;      /* in nanoseconds, if calls have time stamps */
};

struct sky_call_tree {
    SKY_VEC(struct sky_call_node) nodes;
    SKY_VEC(struct sky_callee) routines;
    char unit[16]; /* see struct sky_stack_walk */
    bool sampled, timed;
    bool full; /* SKY_MAX_TREE_NODES was reached */

    struct sky_map children; /* (parent, routine) -> node */

    struct sky_arena storage;
};

/* All return 0 or a negative sky_error. Free the tree even after a failure. */
int sky_call_tree_build(struct sky_call_tree *tree, const struct sky_query *query);
void sky_call_tree_free(struct sky_call_tree *tree);

/* The steps of a build, for a walk that has other observers too. */
int sky_call_tree_init(struct sky_call_tree *tree);
struct sky_stack_observer sky_call_tree_observer(struct sky_call_tree *tree,
                                                 const struct sky_trace *trace);
int sky_call_tree_finish(struct sky_call_tree *tree, const struct sky_stack_walk *walk,
                         const struct sky_trace *trace);

/* Finds or adds a child, whatever the limits. Returns its index. */
int sky_call_tree_child(struct sky_call_tree *tree, uint32_t parent, uint32_t routine);
/* The distribution in `slot`, which is made if it is NULL; or NULL when out of memory. */
struct sky_distribution *sky_call_tree_distribution(struct sky_call_tree *tree,
                                                    struct sky_distribution **slot);
/*
 * Keeps only the cost and calls within calls of the functions that match. NULL keeps all.
 * SKY_ERR_NOT_FOUND if none of them ran.
 */
int sky_call_tree_focus(struct sky_call_tree *tree, const char *pattern);

static inline const struct sky_function *sky_call_tree_function(const struct sky_call_tree *tree,
                                                                uint32_t routine)
{
    return tree->routines.items[routine].function;
}
