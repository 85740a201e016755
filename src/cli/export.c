#include "cli/export.h"

struct cli_entry *cli_exporters;

static struct {
    const char *format, *output;
} opt;

static const struct cli_option options[] = {
    CLI_TEXT("to", 0, &opt.format, "FORMAT", "What to write: one of the formats below"),
    CLI_OUTPUT(&opt.output, "Write here; - is standard output"),
    CLI_GROUP(cli_filter_options),
    CLI_GROUP(cli_shard_options),
    CLI_END,
};

static int run(int argc, char **argv)
{
    (void)argc;
    const struct cli_exporter *exporter = cli_choose_format("--to", opt.format);
    if (!opt.output)
        cli_usage_error("-o is required; '-o -' writes to standard output");
    if (cli_given("shard") && !exporter->shards)
        cli_usage_error("the format %s cannot be split with --shard", exporter->name);
    struct sky_query query;
    struct sky_out out;
    cli_open(&query, argv[0]);
    cli_create(&out, opt.output, exporter->holds_code ? SKY_MODE_PRIVATE : SKY_MODE_SHARED, argv);
    cli_check(sky_out_finish(&out, exporter->write(&query, &out)));
    cli_close(&query);
    return CLI_SUCCESS;
}

static struct cli_command command = {
    .name = "export",
    .summary = "Convert a trace for another tool",
    .usage = "--to FORMAT -o OUT [OPTION...] FILE",
    .example = "skytrace export trace.sky --to perfetto -o trace.pftrace\n"
               "skytrace export trace.sky --to folded -o - | flamegraph.pl > flame.svg",
    .options = options,
    .formats = &cli_exporters,
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};
CLI_REGISTER(cli_commands, command)
