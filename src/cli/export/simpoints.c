#include "cli/export.h"
#include "cli/phase_job.h"
#include "export/simpoint.h"

static const char *weights_path;

static const struct cli_option options[] = {
    CLI_GROUP(cli_clustering_options),
    CLI_TEXT("weights", 0, &weights_path, "FILE",
             "Write the weights here (default: OUT, with the extension .weights)"),
    CLI_END,
};

static int open_weights(struct sky_out *weights, const char *points_path)
{
    if (weights_path)
        return sky_out_open(weights, weights_path, SKY_MODE_SHARED);
    if (!points_path)
        cli_usage_error("give --weights when the points do not go to a file");

    const char *dot = strrchr(basename(points_path), '.');
    size_t stem =
        dot && strcmp(dot, ".weights") != 0 ? (size_t)(dot - points_path) : strlen(points_path);
    struct sky_out path = {0};

    sky_out_printf(&path, "%.*s.weights", (int)stem, points_path);

    int result = sky_out_open(weights, sky_out_string(&path), SKY_MODE_SHARED);

    sky_out_discard(&path);
    return result;
}

static int write_points(const struct sky_query *query, const struct sky_vectors *vectors,
                        struct sky_out *out)
{
    struct sky_phases phases;
    struct sky_out weights;

    (void)query;
    if (vectors->sampled)
        return sky_fail(
            SKY_ERR_UNSUPPORTED,
            "simulation points are instruction positions, which samples lack: use skytrace record");
    SKY_TRY(open_weights(&weights, out->file.temporary ? out->file.path : NULL));

    int result = sky_vectors_classify(vectors, &cli_phase_settings, &phases);

    if (result == 0) {
        sky_write_simpoints(&phases, out, &weights);
        cli_note("%zu points in intervals of %s instructions; weights in %s", phases.list.count,
                 sky_grouped(phases.interval).text, weights.file.path);
        sky_phases_free(&phases);
    }
    return sky_out_finish(&weights, result);
}

static const struct cli_phase_job job = {
    .name = "simpoints", .one_thread = true, .write = write_points};

static int export(const struct sky_query *query, struct sky_out *out)
{
    return cli_phase_job_run(&job, query, out);
}

static struct cli_exporter exporter = {
    .name = "simpoints",
    .summary = "Simulation points of one thread and their weights, for gem5",
    .options = options,
    .shards = true,
    .write = export,
};
CLI_REGISTER(cli_exporters, exporter)

static int merge(const struct cli_part *parts, size_t count, struct sky_out *out)
{
    return cli_phase_job_merge(&job, parts, count, out);
}

static struct cli_merger merger = {.name = "simpoints", .merge = merge};
CLI_REGISTER(cli_mergers, merger)
