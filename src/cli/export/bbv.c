#include "cli/export.h"
#include "cli/phase_job.h"
#include "export/simpoint.h"

static int write_bbv(const struct sky_query *query, const struct sky_vectors *vectors,
                     struct sky_out *out)
{
    (void)query;
    return sky_write_bbv(vectors, out);
}

static const struct cli_phase_job job = {.name = "bbv", .one_thread = true, .write = write_bbv};

static int export(const struct sky_query *query, struct sky_out *out)
{
    return cli_phase_job_run(&job, query, out);
}

static struct cli_exporter exporter = {
    .name = "bbv",
    .summary = "Basic block vectors of one thread, for SimPoint",
    .options = cli_interval_options,
    .shards = true,
    .write = export,
};
CLI_REGISTER(cli_exporters, exporter)

static int merge(const struct cli_part *parts, size_t count, struct sky_out *out)
{
    return cli_phase_job_merge(&job, parts, count, out);
}

static struct cli_merger merger = {.name = "bbv", .merge = merge};
CLI_REGISTER(cli_mergers, merger)
