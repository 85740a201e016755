#include "flow/pack.h"

#include "analysis/calls/chain.h"
#include "base/progress.h"
#include "cli/cli.h"
#include "stack/checkpoints.h"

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

static int find_callers(void *query, struct sky_trace *input, uint32_t thread, uint64_t position,
                        uint64_t *callers, size_t capacity)
{
    (void)input;
    struct sky_chain chain;
    int result = sky_chain_at(&chain, query, thread, position);
    if (result == 0)
        result = (int)sky_chain_return_addresses(&chain, callers, capacity);
    SKY_VEC_FREE(&chain.links);
    return result == SKY_ERR_LIMIT || result == SKY_ERR_NOT_FOUND ? 0 : result;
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

    struct sky_query query;
    struct sky_buffer checkpoints = {0};
    const char *output = opt.output ? opt.output : argv[0];
    struct sky_pack_options pack = {.level = (int)opt.level,
                                    .last = opt.last,
                                    .selection = &(struct sky_selection){.progress = show_progress},
                                    .context = &query,
                                    .chain = find_callers};
    uint64_t size = 0;
    cli_check(sky_query_open(&query, argv[0], NULL));
    struct sky_trace *trace = query.trace;
    /* Calls that nest too deeply to follow are no reason not to pack. */
    int made = opt.last ? 0 : sky_checkpoints_make(&checkpoints, &query);
    if (made != SKY_ERR_LIMIT && cli_check(made) == 0)
        pack.checkpoints = sky_buffer_bytes(&checkpoints);
    cli_check(sky_pack(trace, output, &pack, &size));
    sky_progress_end();
    if (sky_trace_incomplete(trace))
        cli_warn("the trace is incomplete: %s", sky_trace_incomplete(trace));
    cli_note("packed %s from %s to %s", output, sky_human_size(sky_trace_file_size(trace)).text,
             sky_human_size(size).text);
    sky_buffer_free(&checkpoints);
    sky_query_close(&query);
    return CLI_SUCCESS;
}

static struct cli_command command = {
    .name = "pack",
    .summary = "Make a trace smaller and quick to seek in",
    .usage = "[OPTION...] FILE",
    .description = "Adds instruction counts and call stacks to start from, compresses branch "
                   "targets and code, and replaces FILE "
                   "atomically. Every command gives the same answer before and after.",
    .example = "skytrace pack trace.sky\nskytrace pack trace.sky --last 10M -o ending.sky",
    .options = options,
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};
CLI_REGISTER(cli_commands, command)
