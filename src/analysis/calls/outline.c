#include "analysis/calls/outline.h"

struct candidate {
    const struct sky_function *function;
    uint64_t total;
    uint32_t node, parent_row;
};

struct maker {
    struct sky_outline *outline;
    const struct sky_call_tree *tree;
    struct sky_node_links *links;
    uint64_t max_depth;
    SKY_VEC(struct candidate) pending; /* the next is last */
};

struct sky_node_links *sky_call_tree_link(const struct sky_call_tree *tree)
{
    struct sky_node_links *links = calloc(tree->nodes.count, sizeof *links);
    for (size_t i = links ? tree->nodes.count : 0; i-- > 0;) {
        const struct sky_call_node *node = &tree->nodes.items[i];
        links[i].total += node->self;
        if (i == 0)
            break;
        links[node->parent].total += links[i].total;
        links[i].next_sibling = links[node->parent].first_child;
        links[node->parent].first_child = i;
    }
    return links;
}

static uint64_t choose_threshold(const struct maker *maker, struct sky_outline_limits limits)
{
    double least = limits.min_share * (double)maker->links[0].total;
    uint64_t threshold = least < 1 ? 1 : least >= 0x1p63 ? UINT64_MAX : (uint64_t)least;
    uint64_t counts[SKY_BUCKETS] = {0}, rows = 0;
    for (size_t i = 1; i < maker->tree->nodes.count; i++)
        counts[sky_bucket_of(maker->links[i].total)]++;
    for (unsigned bucket = SKY_BUCKETS - 1; limits.max_rows && bucket > 0; bucket--)
        if ((rows += counts[bucket]) > limits.max_rows)
            return SKY_MAX(threshold, sky_bucket_low(SKY_MIN(bucket + 1, SKY_BUCKETS - 1)));
    return threshold;
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return a->total != b->total ? SKY_COMPARE(a->total, b->total)
                                : sky_function_compare(b->function, a->function);
}

static int add_row(struct maker *maker, struct candidate next)
{
    const struct sky_call_node *node = &maker->tree->nodes.items[next.node];
    struct sky_outline_row row = {next.total,    node->self,      node->calls, 0,
                                  node->routine, next.parent_row, node->depth};
    size_t first = maker->pending.count;
    for (uint32_t i = maker->links[next.node].first_child; i; i = maker->links[i].next_sibling) {
        struct candidate child = {
            sky_call_tree_function(maker->tree, maker->tree->nodes.items[i].routine),
            maker->links[i].total, i, maker->outline->rows.count};
        if (child.total < maker->outline->threshold || node->depth >= maker->max_depth)
            row.hidden += child.total;
        else
            SKY_TRY(SKY_VEC_PUSH(&maker->pending, child));
    }
    if (maker->pending.count > first)
        qsort(maker->pending.items + first, maker->pending.count - first, sizeof next,
              compare_candidates);
    return SKY_VEC_PUSH(&maker->outline->rows, row);
}

int sky_outline_make(struct sky_outline *outline, const struct sky_call_tree *tree,
                     struct sky_outline_limits limits)
{
    *outline = (struct sky_outline){0};
    struct maker maker = {outline, tree, sky_call_tree_link(tree),
                          .max_depth = limits.max_depth ? limits.max_depth : UINT64_MAX};
    if (!maker.links)
        return sky_fail_nomem();
    outline->threshold = choose_threshold(&maker, limits);
    int result = add_row(&maker, (struct candidate){.total = maker.links[0].total});
    while (result == 0 && maker.pending.count)
        result = add_row(&maker, maker.pending.items[--maker.pending.count]);
    for (size_t i = 1; i < tree->nodes.count; i++)
        outline->dropped += maker.links[i].total > 0;
    outline->dropped -= SKY_MAX(outline->rows.count, 1) - 1;
    SKY_VEC_FREE(&maker.pending);
    free(maker.links);
    return result;
}
