/* The larger nodes of a call tree, in an order that depends only on what ran. */
#pragma once

#include "analysis/calls/tree.h"

struct sky_outline_row {
    uint64_t total, self, calls;
    uint64_t hidden; /* the total of the children that were left out */
    uint32_t routine;
    uint32_t parent; /* a row */
    uint32_t depth;
};

struct sky_outline {
    /* Row 0 is the root. Each row is followed by its children's, the costliest first. */
    SKY_VEC(struct sky_outline_row) rows;
    uint64_t threshold; /* the least total that was kept */
    uint64_t dropped;   /* nodes */
};

/* Zero sets no limit. */
struct sky_outline_limits {
    double min_share;
    uint64_t max_depth, max_rows;
};

/* Returns 0 or SKY_ERR_NOMEM. Free `outline->rows` in both cases. */
int sky_outline_make(struct sky_outline *outline, const struct sky_call_tree *tree,
                     struct sky_outline_limits limits);

/* A node's place in the tree, and its cost with that of its descendants. */
struct sky_node_links {
    uint64_t total;
    uint32_t first_child, next_sibling; /* or 0 */
};

/* An array by node, to be freed; or NULL when out of memory. */
struct sky_node_links *sky_call_tree_link(const struct sky_call_tree *tree);
