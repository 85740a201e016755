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

static void create_weights(struct sky_out *weights, const char *points_path, const char *trace_path)
{
    struct sky_out path = {0};

    if (weights_path) {
        sky_out_text(&path, weights_path);
    } else if (points_path) {
        const char *dot = strrchr(basename(points_path), '.');
        size_t stem =
            dot && strcmp(dot, ".weights") != 0 ? (size_t)(dot - points_path) : strlen(points_path);

        sky_out_printf(&path, "%.*s.weights", (int)stem, points_path);
    } else {
        cli_usage_error("give --weights when the points do not go to a file");
    }
    cli_create(weights, sky_out_string(&path), SKY_MODE_SHARED,
               (char *[]){(char *)trace_path, NULL});
    sky_out_discard(&path);
}

static int write_points(const struct sky_query *query, const struct sky_vectors *vectors,
                        struct sky_out *out)
{
    struct sky_phases phases;
    struct sky_out weights;

    if (vectors->sampled)
        return sky_fail(
            SKY_ERR_UNSUPPORTED,
            "simulation points are instruction positions, which samples lack: use skytrace record");
    create_weights(&weights, out->file.temporary ? out->file.path : NULL, query->path);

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
