#include "cli/call_tree.h"

#include "analysis/calls/part.h"

static uint64_t max_stacks = 100000;

const struct cli_option cli_stack_limit_options[] = {
    CLI_COUNT("max-stacks", 0, &max_stacks, "N",
              "Keep the N costliest chains, and count the others to their callers; 0 keeps all "
              "(default 100k)"),
    CLI_END,
};

static int write_result(struct sky_call_tree *tree, const struct sky_query *query,
                        cli_tree_writer *write, struct sky_out *out)
{
    if (tree->full)
        cli_warn("the call tree is limited to %s chains: later ones are under [frames omitted]",
                 sky_grouped(SKY_MAX_TREE_NODES).text);
    SKY_TRY(sky_call_tree_focus(tree, cli_filter()->function));
    return write(tree, query, out);
}

int cli_write_call_tree(const struct sky_query *query, const char *merger, cli_tree_writer *write,
                        struct sky_out *out)
{
    struct sky_call_tree tree;
    int result = sky_call_tree_build(&tree, query);
    if (result == 0 && query->filter.shards) {
        cli_write_part_header(out, query, merger);
        result = sky_call_part_write(out, &tree);
    } else if (result == 0) {
        if (tree.nodes.count == 1)
            cli_note("%s", (sky_query_fail_empty(query), sky_error_message()));
        result = write_result(&tree, query, write, out);
    }
    sky_call_tree_free(&tree);
    return result;
}

int cli_merge_call_trees(const struct cli_part *parts, size_t count, cli_tree_writer *write,
                         struct sky_out *out)
{
    struct sky_call_sum sum;
    cli_check(sky_call_sum_init(&sum));
    for (size_t i = 0; i < count; i++)
        if (sky_call_sum_add(&sum, parts[i].payload, parts[i].size) < 0)
            cli_fail("cannot merge %s: %s", parts[i].path, sky_error_message());
    int result = write_result(&sum.tree, NULL, write, out);
    sky_call_sum_free(&sum);
    return result;
}

void cli_outline_stacks(struct sky_outline *outline, const struct sky_call_tree *tree)
{
    cli_check(sky_outline_make(outline, tree, (struct sky_outline_limits){.max_rows = max_stacks}));
    if (outline->dropped)
        cli_note("%s chains of under %s %s each are counted to their callers; '--max-stacks 0' "
                 "keeps all",
                 sky_grouped(outline->dropped).text, sky_grouped(outline->threshold).text,
                 tree->unit);
}
