#include "analysis/phases/print.h"
#include "cli/phase_job.h"

static struct {
    const char *output;
    bool json;
} opt;

static const struct cli_option options[] = {
    CLI_GROUP(cli_clustering_options),
    CLI_FLAG("json", 0, &opt.json, "Print JSON"),
    CLI_OUTPUT(&opt.output, "Write here instead of standard output"),
    CLI_GROUP(cli_thread_options),
    CLI_GROUP(cli_shard_options),
    CLI_END,
};

static int write_phases(const struct sky_query *query, const struct sky_vectors *vectors,
                        struct sky_out *out)
{
    struct sky_phases phases;

    SKY_TRY(sky_vectors_classify(vectors, &cli_phase_settings, &phases));
    (opt.json ? sky_phases_print_json : sky_phases_print)(&phases, query->trace, out);
    sky_phases_free(&phases);
    return 0;
}

static const struct cli_phase_job job = {.name = "phases", .write = write_phases};

static int run(int argc, char **argv)
{
    struct sky_query query;
    struct sky_out out;

    (void)argc;
    cli_open(&query, argv[0]);
    cli_create(&out, opt.output, SKY_MODE_SHARED, argv);
    cli_check(sky_out_finish(&out, cli_phase_job_run(&job, &query, &out)));
    cli_close(&query);
    return CLI_SUCCESS;
}

static struct cli_command command = {
    .name = "phases",
    .summary = "Find the phases of a run, and an interval to stand for each",
    .usage = "[OPTION...] FILE",
    .description = "Cuts each thread of a trace, or of samples, into intervals, and groups those "
                   "that run the same code. A phase that comes back keeps its id.",
    .example = "skytrace phases trace.sky\n"
               "skytrace phases trace.sky --interval 100M --json\n"
               "skytrace phases trace.sky --db solver.phases",
    .options = options,
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};
CLI_REGISTER(cli_commands, command)

static int merge(const struct cli_part *parts, size_t count, struct sky_out *out)
{
    return cli_phase_job_merge(&job, parts, count, out);
}

static struct cli_merger merger = {.name = "phases", .merge = merge};
CLI_REGISTER(cli_mergers, merger)
