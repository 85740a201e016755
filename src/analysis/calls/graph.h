/* A call tree summed up by function, and by pair of caller and callee. */
#pragma once

#include "analysis/calls/tree.h"

/* In a recursion, totals count each instruction once. */
struct sky_call_edge {
    const struct sky_function *caller_function, *callee_function;
    uint32_t caller, callee; /* routines of the tree */
    uint64_t calls, total;
};

struct sky_call_vertex {
    const struct sky_callee *callee;
    uint32_t routine;
    uint64_t calls, self, total;
};

enum sky_call_order {
    SKY_ORDER_TOTAL,
    SKY_ORDER_SELF,
    SKY_ORDER_CALLS,
    SKY_ORDER_LONGEST
};

struct sky_call_graph {
    SKY_VEC(struct sky_call_vertex) functions; /* the greatest first */
    SKY_VEC(struct sky_call_edge) edges;       /* the greatest total first */
    uint64_t total, calls;
};

/* Returns 0 or SKY_ERR_NOMEM. Free the graph in both cases, and before the tree. */
int sky_call_graph_make(struct sky_call_graph *graph, const struct sky_call_tree *tree,
                        enum sky_call_order order);
void sky_call_graph_free(struct sky_call_graph *graph);
