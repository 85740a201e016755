/* The profiles for optimisers, which differ only in how one module's edges are written. */
#include "cli/export.h"
#include "cli/merge.h"
#include "export/feedback/autofdo.h"
#include "export/feedback/bolt.h"

typedef int feedback_writer(const struct sky_edges *edges, const struct sky_query *query,
                            uint32_t module, struct sky_out *out);

static struct {
    const char *module;
    bool unsymbolized;
} opt;

static const struct cli_option module_options[] = {
    CLI_TEXT("module", 0, &opt.module, "FILE",
             "The program or library to profile (default: the program that ran most)"),
    CLI_END,
};

static const struct cli_option autofdo_options[] = {
    CLI_GROUP(module_options),
    CLI_FLAG("unsymbolized", 0, &opt.unsymbolized, "Write ranges and branches for llvm-profgen"),
    CLI_END,
};

static int feedback_finish(struct sky_edges *edges, const struct sky_query *query,
                           feedback_writer *writer, struct sky_out *out)
{
    int module = sky_edges_choose(edges, query->trace, opt.module);
    SKY_TRY(module);
    return writer(edges, query, (uint32_t)module, out);
}

static int feedback_export(const struct sky_query *query, const char *name, feedback_writer *writer,
                           struct sky_out *out)
{
    struct sky_edges edges = {0};
    int result = sky_edges_collect(&edges, query);
    if (result >= 0 && query->filter.shards) {
        cli_write_part_header(out, query, name);
        sky_edges_write_part(&edges, out);
    } else if (result >= 0) {
        result = feedback_finish(&edges, query, writer, out);
    }
    sky_edges_free(&edges);
    return result;
}

static int feedback_merge(const struct cli_part *parts, size_t count, feedback_writer *writer,
                          struct sky_out *out)
{
    struct sky_query query;
    struct sky_edges edges = {0};
    cli_open_merged(&query);
    int result = 0;
    for (size_t i = 0; i < count && result >= 0; i++)
        result = sky_edges_add_part(&edges, parts[i].payload, parts[i].size);
    if (result >= 0)
        result = feedback_finish(&edges, &query, writer, out);
    sky_edges_free(&edges);
    cli_close(&query);
    return result;
}

static int bolt_write(const struct sky_edges *edges, const struct sky_query *query, uint32_t module,
                      struct sky_out *out)
{
    cli_note("this is the profile of %s; give it to llvm-bolt with --pa -p FILE",
             sky_trace_module(query->trace, module)->path);
    return sky_export_bolt(edges, out);
}

static int autofdo_write(const struct sky_edges *edges, const struct sky_query *query,
                         uint32_t module, struct sky_out *out)
{
    if (opt.unsymbolized)
        sky_export_unsymbolized(edges, out);
    else
        SKY_TRY(sky_export_autofdo(edges, query, module, out));
    cli_note("this is the profile of %s; give it to %s",
             sky_trace_module(query->trace, module)->path,
             opt.unsymbolized ? "llvm-profgen with --use-offset=0 --unsymbolized-profile=FILE"
                              : "clang with -fprofile-sample-use=FILE");
    return 0;
}

static int bolt_export(const struct sky_query *query, struct sky_out *out)
{
    return feedback_export(query, "bolt", bolt_write, out);
}

static int bolt_merge(const struct cli_part *parts, size_t count, struct sky_out *out)
{
    return feedback_merge(parts, count, bolt_write, out);
}

static int autofdo_export(const struct sky_query *query, struct sky_out *out)
{
    return feedback_export(query, "autofdo", autofdo_write, out);
}

static int autofdo_merge(const struct cli_part *parts, size_t count, struct sky_out *out)
{
    return feedback_merge(parts, count, autofdo_write, out);
}

static struct cli_exporter bolt = {
    .name = "bolt",
    .summary = "An exact edge profile for llvm-bolt (pre-aggregated)",
    .options = module_options,
    .shards = true,
    .write = bolt_export,
};
CLI_REGISTER(cli_exporters, bolt)

static struct cli_exporter autofdo = {
    .name = "autofdo",
    .summary = "An exact profile for clang -fprofile-sample-use",
    .options = autofdo_options,
    .shards = true,
    .write = autofdo_export,
};
CLI_REGISTER(cli_exporters, autofdo)

static struct cli_merger bolt_merger = {.name = "bolt", .merge = bolt_merge};
CLI_REGISTER(cli_mergers, bolt_merger)

static struct cli_merger autofdo_merger = {.name = "autofdo", .merge = autofdo_merge};
CLI_REGISTER(cli_mergers, autofdo_merger)
