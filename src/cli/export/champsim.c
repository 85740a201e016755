#include "export/champsim.h"
#include "base/companion.h"
#include "cli/export.h"
#include "flow/accesses.h"

static enum sky_compression champsim_compression(const char *path)
{
    const char *suffix = path ? strrchr(path, '.') : NULL;
    if (suffix && strcasecmp(suffix, ".xz") == 0)
        return SKY_COMPRESSION_XZ;
    return suffix && strcasecmp(suffix, ".gz") == 0 ? SKY_COMPRESSION_GZIP : SKY_COMPRESSION_NONE;
}

/* A ChampSim trace is one core's, so of several threads this returns the longest. */
static int champsim_thread(const struct sky_query *query)
{
    SKY_TRY(sky_flow_measure(query->trace, &query->selection));
    uint32_t best = 0, count = 0;
    uint64_t longest = 0;
    for (uint32_t i = 0; i < sky_trace_thread_count(query->trace); i++) {
        uint64_t length =
            sky_query_has_thread(query, i) ? sky_trace_thread_length(query->trace, i) : 0;
        count += length > 0;
        if (length > longest) {
            best = i;
            longest = length;
        }
    }
    if (longest <= query->selection.from)
        return sky_fail(SKY_ERR_NOT_FOUND, "there are no instructions to export");
    if (count > 1)
        cli_note("ChampSim takes one thread: this is %u, the longest of %u; choose with --thread",
                 sky_trace_thread(query->trace, best)->tid, count);
    return (int)best;
}

static int champsim_write(const struct sky_query *query, struct sky_out *out)
{
    sky_export_champsim_fn *export = sky_module_symbol(
        "champsim", "sky_export_champsim", "liblzma and zlib (liblzma-dev, zlib1g-dev)");
    if (!export)
        return SKY_ERR_UNSUPPORTED;
    int thread = champsim_thread(query);
    SKY_TRY(thread);
    struct sky_champsim_export job = {
        .thread = (uint32_t)thread,
        .from = query->selection.from,
        .to = query->selection.to ? query->selection.to : SKY_END,
        .compression = champsim_compression(out->file.path),
    };
    SKY_TRY(export(query->trace, &job, out));
    if (!sky_trace_has_accesses(query->trace))
        cli_warn("memory operands are empty, since the trace was not recorded with --mem");
    if (job.gaps)
        cli_warn("the records run on across %s gaps in the trace", sky_grouped(job.gaps).text);
    return 0;
}

static struct cli_exporter exporter = {
    .name = "champsim",
    .summary = "One thread for the ChampSim simulator; compressed if OUT ends in .xz or .gz",
    .write = champsim_write,
};
CLI_REGISTER(cli_exporters, exporter)
