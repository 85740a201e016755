#include "analysis/calls/print.h"

#include <inttypes.h>

#include "base/text.h"

static void print_costs(struct sky_out *out, const struct sky_function *function, uint64_t calls,
                        uint64_t self, uint64_t total)
{
    sky_out_text(out, "{\"name\": ");
    sky_out_json(out, function->name);
    sky_out_text(out, ", \"module\": ");
    sky_out_json(out, function->module_name);
    sky_out_printf(out, ", \"calls\": %" PRIu64 ", \"self\": %" PRIu64 ", \"total\": %" PRIu64,
                   calls, self, total);
}

static void print_distribution(struct sky_out *out, const char *key,
                               const struct sky_distribution *calls)
{
    if (!calls)
        return;
    sky_out_printf(out,
                   ", \"%s\": {\"count\": %" PRIu64 ", \"min\": %" PRIu64 ", \"median\": %" PRIu64
                   ", \"p90\": %" PRIu64 ", \"p99\": %" PRIu64 ", \"max\": %" PRIu64
                   ", \"longest\": {\"thread\": %u, \"position\": %" PRIu64 "}}",
                   key, calls->count, calls->min, sky_distribution_quantile(calls, 50),
                   sky_distribution_quantile(calls, 90), sky_distribution_quantile(calls, 99),
                   calls->max, calls->longest.tid, calls->longest.position);
}

static void print_graph(struct sky_out *out, const struct sky_call_graph *graph, uint64_t top)
{
    sky_out_text(out, "\"functions\": [");
    for (size_t i = 0; i < graph->functions.count && (!top || i < top); i++) {
        const struct sky_call_vertex *vertex = &graph->functions.items[i];
        sky_out_text(out, i ? ",\n  " : "\n  ");
        print_costs(out, vertex->callee->function, vertex->calls, vertex->self, vertex->total);
        print_distribution(out, "length", vertex->callee->lengths);
        print_distribution(out, "nanoseconds", vertex->callee->times);
        sky_out_char(out, '}');
    }
    sky_out_text(out, "\n],\n\"edges\": [");
    SKY_VEC_EACH(edge, &graph->edges) {
        sky_out_text(out, edge > graph->edges.items ? ",\n  {\"caller\": " : "\n  {\"caller\": ");
        sky_out_json(out, edge->caller_function->name);
        sky_out_text(out, ", \"callee\": ");
        sky_out_json(out, edge->callee_function->name);
        sky_out_printf(out, ", \"calls\": %" PRIu64 ", \"total\": %" PRIu64 "}", edge->calls,
                       edge->total);
    }
    sky_out_text(out, "\n],\n");
}

/* Flat, since parsers limit nesting. */
static void print_outline(struct sky_out *out, const struct sky_call_tree *tree,
                          const struct sky_outline *outline)
{
    sky_out_text(out, "\"tree\": [");
    for (size_t i = 1; i < outline->rows.count; i++) {
        const struct sky_outline_row *row = &outline->rows.items[i];
        sky_out_text(out, i > 1 ? ",\n  " : "\n  ");
        print_costs(out, sky_call_tree_function(tree, row->routine), row->calls, row->self,
                    row->total);
        sky_out_printf(out, ", \"depth\": %u}", row->depth - 1);
    }
    sky_out_printf(out, "\n],\n\"hidden_chains\": %" PRIu64, outline->dropped);
}

int sky_calls_print_json(struct sky_out *out, const struct sky_call_tree *tree,
                         const struct sky_calls_view *view)
{
    struct sky_call_graph graph;
    struct sky_outline outline = {0};
    int result = sky_call_graph_make(&graph, tree, view->order);
    if (result == 0)
        result = sky_outline_make(&outline, tree, view->limits);
    if (result == 0) {
        sky_out_printf(out, "{\"unit\": \"%s\", \"total\": %" PRIu64 ", \"calls\": %" PRIu64 ",\n",
                       tree->unit, graph.total, graph.calls);
        print_graph(out, &graph, view->top);
        print_outline(out, tree, &outline);
        sky_out_text(out, "}\n");
    }
    sky_call_graph_free(&graph);
    SKY_VEC_FREE(&outline.rows);
    return result;
}
