#include "flow/pack.h"

#include "base/progress.h"
#include "cli/cli.h"

enum {
    MAX_LEVEL = 22
};

static struct {
    const char *output;
    uint64_t level, last;
} opt;

static const struct cli_option options[] = {
    CLI_OUTPUT(&opt.output, "Write FILE, and leave the trace as it is"),
    CLI_COUNT("level", 0, &opt.level, "N", "The zstd level, from 1 (fast) to 22 (small)"),
    CLI_COUNT("last", 0, &opt.last, "N",
              "Keep only about the last N instructions of each thread; needs -o"),
    CLI_END,
};

static void show_progress(void *context, uint64_t done, uint64_t total)
{
    (void)context;
    sky_progress_set("Packing", done, total);
}

static int run(int argc, char **argv)
{
    (void)argc;
    if (cli_given("level") && (opt.level < 1 || opt.level > MAX_LEVEL))
        cli_usage_error("--level goes from 1 to %d", MAX_LEVEL);
    if (cli_given("last") && !opt.last)
        cli_usage_error("--last must be at least 1");
    if (opt.last && !opt.output)
        cli_usage_error("--last drops instructions, so it needs -o FILE");

    struct sky_trace *trace;
    const char *output = opt.output ? opt.output : argv[0];
    struct sky_pack_options pack = {.level = (int)opt.level,
                                    .last = opt.last,
                                    .selection =
                                        &(struct sky_selection){.progress = show_progress}};
    uint64_t size = 0;
    cli_check(sky_trace_open(argv[0], &trace));
    cli_check(sky_pack(trace, output, &pack, &size));
    sky_progress_end();
    if (sky_trace_incomplete(trace))
        cli_warn("the trace is incomplete: %s", sky_trace_incomplete(trace));
    cli_note("packed %s from %s to %s", output, sky_human_size(sky_trace_file_size(trace)).text,
             sky_human_size(size).text);
    sky_trace_close(trace);
    return CLI_SUCCESS;
}

static struct cli_command command = {
    .name = "pack",
    .summary = "Make a trace smaller and quick to seek in",
    .usage = "[OPTION...] FILE",
    .description = "Adds instruction counts, compresses branch targets and code, and replaces FILE "
                   "atomically. Every command gives the same answer before and after.",
    .example = "skytrace pack trace.sky\nskytrace pack trace.sky --last 10M -o ending.sky",
    .options = options,
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};
CLI_REGISTER(cli_commands, command)
