#include "export/calls/folded.h"
#include "cli/call_tree.h"
#include "cli/export.h"

static int write_tree(const struct sky_call_tree *tree, const struct sky_query *query,
                      struct sky_out *out)
{
    (void)query;
    struct sky_outline outline;
    cli_outline_stacks(&outline, tree);
    int result = sky_export_folded(out, tree, &outline);
    SKY_VEC_FREE(&outline.rows);
    return result;
}

static int write_folded(const struct sky_query *query, struct sky_out *out)
{
    return cli_write_call_tree(query, "folded", write_tree, out);
}

static int merge(const struct cli_part *parts, size_t count, struct sky_out *out)
{
    return cli_merge_call_trees(parts, count, write_tree, out);
}

static struct cli_merger merger = {.name = "folded", .merge = merge};
CLI_REGISTER(cli_mergers, merger)

static struct cli_exporter exporter = {
    .name = "folded",
    .summary = "Folded stacks, for flamegraph.pl, inferno and speedscope",
    .options = cli_stack_limit_options,
    .shards = true,
    .write = write_folded,
};
CLI_REGISTER(cli_exporters, exporter)
