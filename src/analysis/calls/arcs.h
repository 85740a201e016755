/* The calls from each call site to each function. */
#pragma once

#include "base/vec.h"
#include "query/query.h"

struct sky_arc {
    struct sky_location site; /* the call, the jump of a tail call, or what a signal interrupted */
    const struct sky_function *callee;
    uint64_t calls;
    uint64_t total; /* the calls' lengths added up, so a recursion counts many times */
};

/* By the site's function (sky_function_compare), then its address, then the callee. */
typedef SKY_VEC(struct sky_arc) sky_arcs;

/*
 * The query's function filter selects callers. Returns 1 if totals are the weights of samples, 0 if
 * they are counts, or a sky_error. Free `arcs` in every case.
 */
int sky_arcs_count(sky_arcs *arcs, const struct sky_query *query);
