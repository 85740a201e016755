/*
 * Each line is "B from to count mispredicted" for a taken branch, or "F from to count" for code
 * that ran straight through. With "f" in place of "F" the range was entered by a return, and BOLT
 * also counts the step from the call before it.
 */
#include "export/feedback/bolt.h"

static void bolt_line(struct sky_out *out, char kind, uint64_t from, uint64_t to, uint64_t count)
{
    if (count)
        sky_out_printf(out, "%c %lx %lx %lu%s\n", kind, from, to, count, kind == 'B' ? " 0" : "");
}

static void bolt_range(struct sky_out *out, const struct sky_edge *range, uint64_t *returns)
{
    uint64_t to = range->fell_to ? range->fell_to : range->to;
    uint64_t returned = returns ? SKY_MIN(*returns, range->count) : 0;
    if (returns)
        *returns -= returned;
    bolt_line(out, 'f', range->from, to, returned);
    if (to != range->from) /* that has no step in it */
        bolt_line(out, 'F', range->from, to, range->count - returned);
}

static int bolt_count_returns(const struct sky_edges *edges, struct sky_map *returns)
{
    SKY_VEC_EACH(edge, &edges->list) {
        if (edge->kind == SKY_EDGE_RETURN)
            SKY_TRY(sky_map_add(returns, edge->to, edge->count));
    }
    return 0;
}

int sky_export_bolt(const struct sky_edges *edges, struct sky_out *out)
{
    struct sky_map returns = {0};
    int result = bolt_count_returns(edges, &returns);
    SKY_VEC_EACH(edge, &edges->list) {
        if (edge->kind == SKY_EDGE_RANGE)
            bolt_range(out, edge, sky_map_find(&returns, edge->from));
        else
            bolt_line(out, 'B', edge->from, edge->to, edge->count);
    }
    sky_map_free(&returns);
    return result;
}
