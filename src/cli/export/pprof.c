#include "export/calls/pprof.h"
#include "cli/call_tree.h"
#include "cli/export.h"

static int write_tree(const struct sky_call_tree *tree, const struct sky_query *query,
                      struct sky_out *out)
{
    /* File names and lines come through the trace. */
    struct sky_query merged;
    if (!query)
        cli_open_merged(&merged);
    struct sky_outline outline;
    cli_outline_stacks(&outline, tree);
    int result = sky_export_pprof(out, query ? query : &merged, tree, &outline);
    SKY_VEC_FREE(&outline.rows);
    if (!query)
        cli_close(&merged);
    return result;
}

static int write_pprof(const struct sky_query *query, struct sky_out *out)
{
    return cli_write_call_tree(query, "pprof", write_tree, out);
}

static int merge(const struct cli_part *parts, size_t count, struct sky_out *out)
{
    return cli_merge_call_trees(parts, count, write_tree, out);
}

static struct cli_merger merger = {.name = "pprof", .merge = merge};
CLI_REGISTER(cli_mergers, merger)

static struct cli_exporter exporter = {
    .name = "pprof",
    .summary = "A profile of instructions and calls, for 'go tool pprof'",
    .options = cli_stack_limit_options,
    .shards = true,
    .write = write_pprof,
};
CLI_REGISTER(cli_exporters, exporter)
