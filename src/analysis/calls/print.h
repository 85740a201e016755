/* What `skytrace calls` prints. Functions return 0 or SKY_ERR_NOMEM. */
#pragma once

#include "analysis/calls/graph.h"
#include "analysis/calls/outline.h"

struct sky_calls_view {
    struct sky_outline_limits limits;
    enum sky_call_order order;
    uint64_t top;         /* rows in the table of functions; 0 for all */
    const char *function; /* if set, the functions that match are shown in detail, and no others */
};

int sky_calls_print(struct sky_out *out, const struct sky_call_tree *tree,
                    const struct sky_calls_view *view);
int sky_calls_print_json(struct sky_out *out, const struct sky_call_tree *tree,
                         const struct sky_calls_view *view);
