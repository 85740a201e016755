#include "analysis/calls/graph.h"

#include "analysis/calls/outline.h"

/* A depth-first visit, which counts how often each function and edge is on the current path. */
struct visit {
    struct sky_call_graph *graph;
    const struct sky_call_tree *tree;
    struct sky_node_links *links;
    struct sky_map edge_ids; /* index + 1 */
    SKY_VEC(uint32_t) open_functions, open_edges, path_edges;
};

static int descend(struct visit *visit, uint32_t index)
{
    const struct sky_call_node *node = &visit->tree->nodes.items[index];
    uint32_t caller = visit->tree->nodes.items[node->parent].routine;
    struct sky_call_graph *graph = visit->graph;
    uint64_t *id = sky_map_at(&visit->edge_ids, sky_pair(caller, node->routine));
    if (!id)
        return sky_fail_nomem();
    if (!*id) {
        struct sky_call_edge edge = {sky_call_tree_function(visit->tree, caller),
                                     sky_call_tree_function(visit->tree, node->routine), caller,
                                     node->routine, .calls = 0};
        SKY_TRY(SKY_VEC_PUSH(&graph->edges, edge));
        SKY_TRY(SKY_VEC_EXTEND(&visit->open_edges, graph->edges.count));
        *id = graph->edges.count;
    }
    struct sky_call_edge *edge = &graph->edges.items[*id - 1];
    struct sky_call_vertex *vertex = &graph->functions.items[node->routine];
    edge->calls += node->calls;
    vertex->calls += node->calls;
    vertex->self += node->self;
    graph->calls += node->calls;
    if (visit->open_edges.items[*id - 1]++ == 0)
        edge->total += visit->links[index].total;
    if (visit->open_functions.items[node->routine]++ == 0)
        vertex->total += visit->links[index].total;
    return SKY_VEC_PUSH(&visit->path_edges, *id - 1);
}

static int visit_all(struct visit *visit)
{
    const struct sky_call_node *nodes = visit->tree->nodes.items;
    SKY_TRY(SKY_VEC_EXTEND(&visit->graph->functions, visit->tree->routines.count));
    SKY_TRY(SKY_VEC_EXTEND(&visit->open_functions, visit->tree->routines.count));
    for (uint32_t node = visit->links[0].first_child; node;) {
        SKY_TRY(descend(visit, node));
        uint32_t next = visit->links[node].first_child;
        for (; !next && node; node = nodes[node].parent) {
            visit->open_functions.items[nodes[node].routine]--;
            visit->open_edges.items[visit->path_edges.items[--visit->path_edges.count]]--;
            next = visit->links[node].next_sibling;
        }
        node = next;
    }
    return 0;
}

static uint64_t sort_key(const struct sky_call_vertex *vertex, enum sky_call_order order)
{
    const struct sky_distribution *calls =
        vertex->callee->times ? vertex->callee->times : vertex->callee->lengths;
    const uint64_t keys[] = {[SKY_ORDER_TOTAL] = vertex->total,
                             [SKY_ORDER_SELF] = vertex->self,
                             [SKY_ORDER_CALLS] = vertex->calls,
                             [SKY_ORDER_LONGEST] = calls ? calls->max : 0};
    return keys[order];
}

static int compare_functions(const void *left, const void *right, void *context)
{
    const struct sky_call_vertex *a = left, *b = right;
    enum sky_call_order order = *(enum sky_call_order *)context;
    int result = SKY_COMPARE(sort_key(b, order), sort_key(a, order));
    return result ? result : sky_function_compare(a->callee->function, b->callee->function);
}

static int compare_edges(const void *left, const void *right)
{
    const struct sky_call_edge *a = left, *b = right;
    int result = SKY_COMPARE(b->total, a->total);
    result = result ? result : sky_function_compare(a->caller_function, b->caller_function);
    return result ? result : sky_function_compare(a->callee_function, b->callee_function);
}

static void drop_empty(struct sky_call_graph *graph, const struct sky_call_tree *tree)
{
    size_t kept = 0;
    for (size_t i = 0; i < graph->functions.count; i++) {
        struct sky_call_vertex vertex = graph->functions.items[i];
        vertex.routine = i;
        vertex.callee = &tree->routines.items[i];
        if (vertex.total || vertex.calls)
            graph->functions.items[kept++] = vertex;
    }
    graph->functions.count = kept;
    kept = 0;
    SKY_VEC_EACH(edge, &graph->edges)
        if (edge->caller != SKY_ROUTINE_ALL && (edge->total || edge->calls))
            graph->edges.items[kept++] = *edge;
    graph->edges.count = kept;
}

int sky_call_graph_make(struct sky_call_graph *graph, const struct sky_call_tree *tree,
                        enum sky_call_order order)
{
    *graph = (struct sky_call_graph){0};
    struct visit visit = {graph, tree, .links = sky_call_tree_link(tree)};
    if (!visit.links)
        return sky_fail_nomem();
    graph->total = visit.links[0].total;
    int result = visit_all(&visit);
    free(visit.links);
    sky_map_free(&visit.edge_ids);
    SKY_VEC_FREE(&visit.open_functions);
    SKY_VEC_FREE(&visit.open_edges);
    SKY_VEC_FREE(&visit.path_edges);
    SKY_TRY(result);
    drop_empty(graph, tree);
    qsort_r(graph->functions.items, graph->functions.count, sizeof *graph->functions.items,
            compare_functions, &order);
    SKY_VEC_SORT(&graph->edges, compare_edges);
    return 0;
}

void sky_call_graph_free(struct sky_call_graph *graph)
{
    SKY_VEC_FREE(&graph->functions);
    SKY_VEC_FREE(&graph->edges);
}
