#include "analysis/calls/print.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"

enum {
    MAX_INDENT = 40, /* levels; deeper rows show their depth as a number */
    BAR_WIDTH = 40
};

struct printer {
    struct sky_out *out;
    const struct sky_call_tree *tree;
    const struct sky_calls_view *view;
    struct sky_call_graph graph;
};

typedef struct sky_label format_fn(uint64_t value);

static void print_name(struct sky_out *out, const struct sky_function *function)
{
    sky_out_safe(out, function->name);
    sky_out_char(out, '\n');
}

static void print_cost(const struct printer *printer, uint64_t cost)
{
    sky_out_printf(printer->out, "%15s %5.1f%%", sky_grouped(cost).text,
                   printer->graph.total ? 100.0 * cost / printer->graph.total : 0);
}

/* Samples show no calls, so they have no such column. */
static void print_calls(const struct printer *printer, const char *text)
{
    if (!printer->tree->sampled)
        sky_out_printf(printer->out, " %13s", text);
}

static void print_heading(const struct printer *printer)
{
    sky_out_printf(printer->out, "\n%15s %6s %15s", "total", "", "self");
    print_calls(printer, "calls");
}

static int print_tree(const struct printer *printer)
{
    struct sky_out *out = printer->out;
    struct sky_outline outline;
    int result = sky_outline_make(&outline, printer->tree, printer->view->limits);
    print_heading(printer);
    sky_out_text(out, "  call tree\n");
    for (size_t i = 1; i < outline.rows.count && !out->error; i++) {
        const struct sky_outline_row *row = &outline.rows.items[i];
        print_cost(printer, row->total);
        sky_out_printf(out, " %15s", sky_grouped(row->self).text);
        print_calls(printer, row->calls ? sky_grouped(row->calls).text : "");
        sky_out_repeat(out, ' ', 2 * SKY_MIN(row->depth, MAX_INDENT));
        if (row->depth > MAX_INDENT)
            sky_out_printf(out, "[%u] ", row->depth);
        print_name(out, sky_call_tree_function(printer->tree, row->routine));
    }
    if (outline.dropped)
        sky_out_printf(out, "Not shown: %s smaller or deeper chains (see --min and --depth).\n",
                       sky_grouped(outline.dropped).text);
    SKY_VEC_FREE(&outline.rows);
    return result;
}

static void print_spread(struct sky_out *out, const struct sky_distribution *calls,
                         format_fn *format)
{
    if (!calls) {
        sky_out_printf(out, " %9s %9s %9s %-22s", "", "", "", "");
        return;
    }
    char start[48];
    snprintf(start, sizeof start, " %u:%" PRIu64, calls->longest.tid, calls->longest.position);
    sky_out_printf(out, " %9s %9s %9s %-22s", format(sky_distribution_quantile(calls, 50)).text,
                   format(sky_distribution_quantile(calls, 99)).text, format(calls->max).text,
                   start);
}

static void print_table(const struct printer *printer)
{
    struct sky_out *out = printer->out;
    const struct sky_call_tree *tree = printer->tree;
    size_t count = printer->graph.functions.count;
    size_t shown = printer->view->top ? SKY_MIN(printer->view->top, count) : count;
    print_heading(printer);
    if (!tree->sampled)
        sky_out_printf(out, " %9s %9s %9s %-22s", "median", "99%", "longest",
                       " at thread:position");
    sky_out_text(out, "  function\n");
    for (size_t i = 0; i < shown && !out->error; i++) {
        const struct sky_call_vertex *vertex = &printer->graph.functions.items[i];
        print_cost(printer, vertex->total);
        sky_out_printf(out, " %15s", sky_grouped(vertex->self).text);
        print_calls(printer, sky_grouped(vertex->calls).text);
        if (tree->timed)
            print_spread(out, vertex->callee->times, sky_human_time);
        else if (!tree->sampled)
            print_spread(out, vertex->callee->lengths, sky_human_count);
        sky_out_text(out, "  ");
        print_name(out, vertex->callee->function);
    }
    if (shown < count)
        sky_out_printf(out, "Not shown: %s more functions (see --top).\n",
                       sky_grouped(count - shown).text);
}

static void print_neighbours(const struct printer *printer, uint32_t routine, bool callers)
{
    bool any = false;
    SKY_VEC_EACH(edge, &printer->graph.edges) {
        if ((callers ? edge->callee : edge->caller) != routine)
            continue;
        if (!any) {
            sky_out_printf(printer->out, "\n%15s %6s", "total", "");
            print_calls(printer, "calls");
            sky_out_text(printer->out, callers ? "  callers\n" : "  callees\n");
        }
        any = true;
        print_cost(printer, edge->total);
        print_calls(printer, sky_grouped(edge->calls).text);
        sky_out_text(printer->out, "  ");
        print_name(printer->out, callers ? edge->caller_function : edge->callee_function);
    }
}

/* One bar for each power of two that has calls. */
static void print_histogram(struct sky_out *out, const char *title,
                            const struct sky_distribution *calls, format_fn *format)
{
    if (!calls)
        return;
    uint64_t counts[SKY_BUCKETS / SKY_BUCKETS_PER_DOUBLING] = {0}, most = 1;
    for (unsigned i = 0; i < SKY_BUCKETS; i++) {
        counts[i / SKY_BUCKETS_PER_DOUBLING] += calls->buckets[i];
        most = SKY_MAX(most, counts[i / SKY_BUCKETS_PER_DOUBLING]);
    }
    sky_out_printf(out, "\n%s per call: shortest %s, median %s, 99%% %s, longest %s\n", title,
                   format(calls->min).text, format(sky_distribution_quantile(calls, 50)).text,
                   format(sky_distribution_quantile(calls, 99)).text, format(calls->max).text);
    for (unsigned i = 0; i < SKY_COUNT_OF(counts); i++) {
        if (!counts[i])
            continue;
        unsigned first = i * SKY_BUCKETS_PER_DOUBLING, last = first + SKY_BUCKETS_PER_DOUBLING - 1;
        sky_out_printf(
            out, "%13s to %-13s %13s  ", format(SKY_MAX(sky_bucket_low(first), calls->min)).text,
            format(SKY_MIN(sky_bucket_high(last), calls->max)).text, sky_grouped(counts[i]).text);
        sky_out_repeat(out, '#', 1 + (size_t)((BAR_WIDTH - 1) * ((double)counts[i] / most)));
        sky_out_char(out, '\n');
    }
    sky_out_printf(out, "The longest starts at: --thread %u --from %" PRIu64 "\n",
                   calls->longest.tid, calls->longest.position);
}

static void print_details(const struct printer *printer)
{
    struct sky_out *out = printer->out;
    uint64_t shown = 0;
    SKY_VEC_EACH(vertex, &printer->graph.functions) {
        const struct sky_function *function = vertex->callee->function;
        if (!sky_function_matches(function, printer->view->function))
            continue;
        if (printer->view->top && shown++ == printer->view->top) {
            sky_out_text(out, "\nMore functions match (see --top).\n");
            break;
        }
        print_heading(printer);
        sky_out_text(out, "  function\n");
        print_cost(printer, vertex->total);
        sky_out_printf(out, " %15s", sky_grouped(vertex->self).text);
        print_calls(printer, sky_grouped(vertex->calls).text);
        sky_out_text(out, "  ");
        print_name(out, function);
        print_neighbours(printer, vertex->routine, true);
        print_neighbours(printer, vertex->routine, false);
        print_histogram(out, "Instructions", vertex->callee->lengths, sky_grouped);
        print_histogram(out, "Time", vertex->callee->times, sky_human_time);
    }
}

int sky_calls_print(struct sky_out *out, const struct sky_call_tree *tree,
                    const struct sky_calls_view *view)
{
    struct printer printer = {out, tree, view, .graph.total = 0};
    int result = sky_call_graph_make(&printer.graph, tree, view->order);
    if (result == 0) {
        sky_out_text(out, sky_grouped(printer.graph.total).text);
        if (tree->sampled)
            sky_out_printf(out, " %s\n", tree->unit);
        else
            sky_out_printf(out, " instructions in %s calls\n",
                           sky_grouped(printer.graph.calls).text);
        result = print_tree(&printer);
    }
    if (result == 0)
        (view->function ? print_details : print_table)(&printer);
    sky_call_graph_free(&printer.graph);
    return result;
}
