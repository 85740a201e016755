/* The two formats of the classic profile buffer. */
#include "base/parse.h"
#include "cli/export.h"
#include "cli/merge.h"
#include "export/buffer/gmon.h"
#include "export/buffer/readprofile.h"
#include "symbols/slots.h"

enum {
    LARGEST_SHIFT = 30
};

static struct {
    const char *module, *map, *start;
    uint64_t shift;
} opt;

static const struct cli_option common_options[] = {
    CLI_TEXT("module", 0, &opt.module, "NAME", "The module to write (default: the main program)"),
    CLI_COUNT("shift", 0, &opt.shift, "N",
              "Buckets of 2^N bytes (default: the largest that separates instructions)"),
    CLI_END,
};

static const struct cli_option readprofile_options[] = {
    CLI_GROUP(common_options),
    CLI_TEXT("map", 0, &opt.map, "FILE", "Also write the System.map that goes with it"),
    CLI_TEXT("stext", 0, &opt.start, "ADDRESS",
             "Where the first bucket starts, to fit your own map"),
    CLI_END,
};

struct counts {
    bool for_gmon;
    struct sky_profile_buffer buffer;
    struct sky_edges edges;
};

static unsigned choose_shift(const struct sky_profile_buffer *buffer, unsigned least)
{
    if (!cli_given("shift"))
        return SKY_MAX(sky_default_shift(buffer->arch), least);
    if (opt.shift < least || opt.shift > LARGEST_SHIFT)
        cli_usage_error("--shift must be from %u to %d for this format", least, LARGEST_SHIFT);
    return (unsigned)opt.shift;
}

static void write_readprofile(const struct sky_profile_buffer *buffer,
                              const struct sky_query *query, struct sky_out *out)
{
    struct sky_readprofile plan;
    uint64_t start = SKY_UNKNOWN;
    if (opt.start)
        cli_check(sky_parse_hex(opt.start, &start));
    cli_check(sky_readprofile_plan(&plan, buffer, query, choose_shift(buffer, 0), start));
    sky_readprofile_write(&plan, buffer, out);
    if (plan.unit > 1)
        cli_note("to fit 32 bits, each count stands for %s", sky_grouped(plan.unit).text);
    if (opt.map) {
        struct sky_out map;
        cli_create(&map, opt.map, SKY_MODE_SHARED, (char *[]){(char *)query->path, NULL});
        sky_readprofile_write_map(&plan, buffer, &map);
        cli_check(sky_out_close(&map));
    }
}

static void write_result(struct counts *counts, const struct sky_query *query, struct sky_out *out)
{
    struct sky_profile_buffer *buffer = &counts->buffer;
    cli_check(sky_profile_buffer_choose(buffer, query, opt.module, !counts->for_gmon));
    if (counts->for_gmon)
        sky_gmon_write(buffer, &counts->edges, choose_shift(buffer, SKY_GMON_LEAST_SHIFT), out);
    else
        write_readprofile(buffer, query, out);
    if (!opt.module)
        cli_note("wrote the %s %s of %s; --module chooses another", sky_grouped(buffer->total).text,
                 buffer->sampled ? "samples" : "instructions", buffer->module_name);
}

static int release(struct counts *counts)
{
    sky_profile_buffer_free(&counts->buffer);
    sky_edges_free(&counts->edges);
    return 0;
}

static int write_counts(bool for_gmon, const struct sky_query *query, struct sky_out *out)
{
    struct counts counts = {.for_gmon = for_gmon};
    cli_check(sky_profile_buffer_collect(&counts.buffer, query));
    if (for_gmon && !counts.buffer.sampled)
        cli_check(sky_edges_collect(&counts.edges, query));
    if (query->filter.shards) {
        cli_write_part_header(out, query, for_gmon ? "gmon" : "readprofile");
        sky_profile_buffer_write_part(&counts.buffer, out);
        sky_edges_write_part(&counts.edges, out);
    } else {
        write_result(&counts, query, out);
    }
    return release(&counts);
}

static int merge_counts(bool for_gmon, const struct cli_part *parts, size_t count,
                        struct sky_out *out)
{
    struct counts counts = {.for_gmon = for_gmon};
    struct sky_query query;
    cli_open_merged(&query);
    for (const struct cli_part *part = parts; part < parts + count; part++) {
        ssize_t used =
            sky_profile_buffer_add_part(&counts.buffer, &query, part->payload, part->size);
        if (used < 0 ||
            sky_edges_add_part(&counts.edges, part->payload + used, part->size - used) < 0)
            cli_fail("%s: %s", part->path, sky_error_message());
    }
    write_result(&counts, &query, out);
    cli_close(&query);
    return release(&counts);
}

static int export_gmon(const struct sky_query *query, struct sky_out *out)
{
    return write_counts(true, query, out);
}

static int export_readprofile(const struct sky_query *query, struct sky_out *out)
{
    return write_counts(false, query, out);
}

static int merge_gmon(const struct cli_part *parts, size_t count, struct sky_out *out)
{
    return merge_counts(true, parts, count, out);
}

static int merge_readprofile(const struct cli_part *parts, size_t count, struct sky_out *out)
{
    return merge_counts(false, parts, count, out);
}

static struct cli_exporter gmon = {
    .name = "gmon",
    .summary = "One module's counts and calls, for gprof",
    .options = common_options,
    .shards = true,
    .write = export_gmon,
};
static struct cli_exporter readprofile = {
    .name = "readprofile",
    .summary = "The kernel's, or one module's, counts as /proc/profile has them",
    .options = readprofile_options,
    .shards = true,
    .write = export_readprofile,
};
static struct cli_merger gmon_merger = {.name = "gmon", .merge = merge_gmon};
static struct cli_merger readprofile_merger = {.name = "readprofile", .merge = merge_readprofile};
CLI_REGISTER(cli_exporters, gmon)
CLI_REGISTER(cli_exporters, readprofile)
CLI_REGISTER(cli_mergers, gmon_merger)
CLI_REGISTER(cli_mergers, readprofile_merger)
