#include "analysis/calls/print.h"
#include "cli/call_tree.h"

enum {
    DEFAULT_ROWS = 30
};

static const double default_min_share = 0.005;

static struct {
    double min;
    uint64_t depth, top;
    int sort;
    bool json;
    const char *output;
} opt;

static const struct cli_option options[] = {
    CLI_REAL("min", 0, &opt.min, "SHARE", "Leave out chains below this share (default 0.5%)"),
    CLI_COUNT("depth", 0, &opt.depth, "N", "Show at most N levels of the tree"),
    CLI_COUNT("top", 0, &opt.top, "N", "List N functions; 0 for all (default 30, and all in JSON)"),
    CLI_CHOICE("sort", 0, &opt.sort, "total|self|calls|longest",
               "The order of that list (default total)"),
    CLI_FLAG("json", 0, &opt.json, "Print JSON"),
    CLI_OUTPUT(&opt.output, "Write here, not to standard output"),
    CLI_GROUP(cli_filter_options),
    CLI_GROUP(cli_shard_options),
    CLI_END,
};

static int print(const struct sky_call_tree *tree, const struct sky_query *query,
                 struct sky_out *out)
{
    (void)query;
    struct sky_calls_view view = {
        .limits = {cli_given("min") ? opt.min : default_min_share, opt.depth, 0},
        .order = opt.sort,
        .top = opt.json || cli_given("top") ? opt.top : DEFAULT_ROWS,
        .function = cli_filter()->function,
    };
    return (opt.json ? sky_calls_print_json : sky_calls_print)(out, tree, &view);
}

static int run(int argc, char **argv)
{
    (void)argc;
    if (opt.min > 1)
        cli_usage_error("--min is a share, such as 0.02 or 2%%");
    struct sky_query query;
    struct sky_out out;
    cli_open(&query, argv[0]);
    cli_create(&out, opt.output, SKY_MODE_SHARED, argv);
    cli_check(sky_out_finish(&out, cli_write_call_tree(&query, "calls", print, &out)));
    cli_close(&query);
    return CLI_SUCCESS;
}

static int merge(const struct cli_part *parts, size_t count, struct sky_out *out)
{
    return cli_merge_call_trees(parts, count, print, out);
}

static struct cli_merger merger = {.name = "calls", .merge = merge};
CLI_REGISTER(cli_mergers, merger)

static struct cli_command command = {
    .name = "calls",
    .summary = "Show the call tree, and how long each function's calls are",
    .usage = "[OPTION...] FILE",
    .description = "Lengths are in instructions, or in time if the trace was recorded with "
                   "'--clock calls'. With --function, only what ran within that function counts, "
                   "and its callers, its callees and a histogram of its calls are shown.",
    .example = "skytrace calls trace.sky\n"
               "skytrace calls trace.sky --sort longest --depth 4\n"
               "skytrace calls trace.sky --function handle_request",
    .options = options,
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};
CLI_REGISTER(cli_commands, command)
