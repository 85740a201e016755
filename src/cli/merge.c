/*
 * A part starts with one line, which a JSON payload can continue into a whole JSON object:
 *
 *     {"part": {"shard": 0, "shards": 4, "job": {"merger": ..., "options": [...], ...}},
 */
#include "cli/merge.h"

#include <inttypes.h>
#include <jansson.h>
#include <limits.h>

#include "cli/framework/command.h"
#include "cli/hist.h"

#define PART_START "{\"part\": "

struct cli_entry *cli_mergers;

static const char *output;
static bool extra_files;
static json_t *job; /* what all the parts have in common */
static json_t *trace_path;

static const struct cli_option options[] = {
    CLI_OUTPUT(&output, "Write here, not to standard output"),
    CLI_FLAG("extra-files", 0, &extra_files,
             "Also write the files that the parts name with --map, --weights or --db"),
    CLI_GROUP(cli_hist_print_options),
    CLI_END,
};

/* Tells traces apart without reading them, wherever each machine keeps its copy. */
static uint64_t fingerprint(const struct sky_trace *trace)
{
    uint64_t state = sky_trace_file_size(trace);
    const struct sky_chunk *chunk;
    for (uint32_t i = 0; (chunk = sky_trace_chunk(trace, i)); i++)
        state = sky_random(&state) ^ chunk->stored_size ^
                (uint64_t)sky_trace_thread(trace, chunk->thread)->tid << 32;
    return sky_random(&state) >> 16;
}

void cli_write_part_header(struct sky_out *out, const struct sky_query *query, const char *merger)
{
    char path[PATH_MAX];
    sky_out_printf(out,
                   PART_START "{\"shard\": %u, \"shards\": %u, \"trace\": ", query->filter.shard,
                   query->filter.shards);
    sky_out_json(out, realpath(query->path, path) ? path : query->path);
    sky_out_printf(out,
                   ", \"job\": {\"merger\": \"%s\", \"command\": \"%s\", \"fingerprint\": %" PRIu64
                   ", \"options\": [",
                   merger, cli_current->name, fingerprint(query->trace));
    const char *separator = "";
    SKY_VEC_EACH(word, &cli_given_words) {
        if (strncmp(*word, "--shard=", 8) == 0 || strncmp(*word, "--output=", 9) == 0)
            continue;
        sky_out_text(out, separator);
        sky_out_json(out, *word);
        separator = ", ";
    }
    sky_out_text(out, "]}},\n");
}

void cli_open_merged(struct sky_query *query)
{
    cli_open(query, json_string_value(trace_path));
    if (fingerprint(query->trace) !=
        (uint64_t)json_integer_value(json_object_get(job, "fingerprint")))
        cli_fail("%s has changed since the parts were made from it", query->path);
}

static bool is_part(const struct sky_mapped *file)
{
    return file->size > strlen(PART_START) &&
           memcmp(file->bytes, PART_START, strlen(PART_START)) == 0;
}

/* Reads a part's header, checks it against the others', and returns its shard. */
static size_t read_header(struct cli_part *part, size_t count)
{
    const uint8_t *start = part->file.bytes, *end = memchr(start, '\n', part->file.size);
    json_t *header = NULL, *own_job, *own_path;
    int shard, shards;
    if (is_part(&part->file) && end)
        header = json_loadb((const char *)start + strlen(PART_START),
                            end - start - strlen(PART_START), JSON_DISABLE_EOF_CHECK, NULL);
    if (json_unpack(header, "{s:i, s:i, s:o, s:o}", "shard", &shard, "shards", &shards, "trace",
                    &own_path, "job", &own_job) < 0 ||
        shard < 0 || shard >= shards || !json_is_string(own_path))
        cli_fail("%s was not written by a command with --shard, as the first part was", part->path);
    if (!job) {
        job = json_incref(own_job);
        trace_path = json_incref(own_path);
    }
    if (!json_equal(job, own_job))
        cli_fail("%s comes from another trace, command or set of options than the first part",
                 part->path);
    if ((size_t)shards != count)
        cli_fail("%s is one of %d shards, but %zu %s given", part->path, shards, count,
                 count == 1 ? "part was" : "parts were");
    json_decref(header);
    part->payload = end + 1;
    part->size = part->file.size - (part->payload - start);
    return (size_t)shard;
}

/* A part may come from anyone, and must not choose what is overwritten. */
static void refuse_named_files(const char *path, size_t first_word)
{
    static const char *const writers[] = {"--map=", "--weights=", "--db=", "--output="};
    for (size_t i = first_word; i < cli_given_words.count; i++)
        for (size_t j = 0; j < SKY_COUNT_OF(writers); j++)
            if (strncmp(cli_given_words.items[i], writers[j], strlen(writers[j])) == 0)
                cli_fail("%s has %s, which writes that file; give --extra-files to allow it", path,
                         cli_given_words.items[i]);
}

/* Makes the job's command, with its options, the running one. */
static const struct cli_merger *restore_job(const char *path)
{
    const char *merger_name = "", *command_name = "";
    json_t *words = NULL;
    json_unpack(job, "{s:s, s:s, s:o}", "merger", &merger_name, "command", &command_name, "options",
                &words);
    const struct cli_merger *merger = cli_find(cli_mergers, merger_name);
    const struct cli_command *command = cli_find(cli_commands, command_name);
    if (!merger || !command)
        cli_fail("%s is a part of '%s', which this version cannot merge", path, merger_name);
    cli_list arguments = {0};
    cli_check(SKY_VEC_PUSH(&arguments, command_name));
    for (size_t i = 0; i < json_array_size(words); i++)
        if (json_is_string(json_array_get(words, i)))
            cli_check(SKY_VEC_PUSH(&arguments, json_string_value(json_array_get(words, i))));
    cli_option_list known = cli_command_options(command, true);
    size_t own_words = cli_given_words.count;
    cli_parse_options(&known, (int)arguments.count, (char **)arguments.items, false);
    if (!extra_files)
        refuse_named_files(path, own_words);
    SKY_VEC_FREE(&known);
    SKY_VEC_FREE(&arguments);
    return merger;
}

static void merge_shards(size_t count, char **paths, struct sky_out *out)
{
    SKY_VEC(struct cli_part) parts = {0};
    cli_check(SKY_VEC_EXTEND(&parts, count));
    for (size_t i = 0; i < count; i++) {
        struct cli_part part = {.path = paths[i]};
        cli_check(sky_file_map(&part.file, part.path));
        struct cli_part *slot = &parts.items[read_header(&part, count)];
        if (slot->path)
            cli_fail("%s and %s are the same shard, so another is missing", slot->path, part.path);
        *slot = part;
    }
    cli_check(restore_job(paths[0])->merge(parts.items, count, out));
    SKY_VEC_EACH(part, &parts)
        sky_file_unmap(&part->file);
    SKY_VEC_FREE(&parts);
}

static void merge_histograms(size_t count, char **paths, bool json, struct sky_out *out)
{
    struct sky_hist sum = {0}, part;
    for (size_t i = 0, settled = 0; i < count; i++) {
        cli_check(sky_hist_load(paths[i], &part));
        if (part.incomplete)
            cli_warn("%s is incomplete", paths[i]);
        cli_hist_add(&sum, &part, paths[i]);
        /* Thousands of ranks have much the same rows: memory need not grow with their number. */
        if (i + 1 == count || sum.rows.count > 2 * settled) {
            struct sky_hist compact = {0};
            sky_hist_settle(&sum);
            cli_hist_add(&compact, &sum, paths[i]);
            sum = compact;
            settled = sum.rows.count;
        }
    }
    cli_hist_print(&sum, json, out);
    sky_hist_free(&sum);
}

static int run(int argc, char **argv)
{
    struct sky_mapped first;
    struct sky_out out;
    cli_check(sky_file_map(&first, argv[0]));
    cli_create(&out, output, SKY_MODE_PRIVATE, argv);
    if (is_part(&first))
        merge_shards(argc, argv, &out);
    else
        merge_histograms(argc, argv, first.size && first.bytes[0] == '{', &out);
    sky_file_unmap(&first);
    return cli_check(sky_out_close(&out));
}

static struct cli_command command = {
    .name = "merge",
    .summary = "Join the shards of an analysis, or add up histograms",
    .usage = "[OPTION...] PART...",
    .description =
        "Given every part that a command wrote with --shard K/N, in any order, merge writes "
        "exactly "
        "what that command would have written without --shard.\n"
        "Given traces, such as those of MPI ranks, it adds up their histograms by function. Given "
        "the output of 'hist --json', it adds those up into JSON.",
    .example = "for k in 1 2 3 4; do skytrace hist trace.sky --shard $k/4 -o part.$k; done\n"
               "skytrace merge part.* -o hist.txt\n"
               "srun skytrace record -o rank-%r.sky -- ./solver; skytrace merge rank-*.sky",
    .options = options,
    .min_arguments = 1,
    .max_arguments = CLI_ANY_NUMBER,
    .run = run,
};
CLI_REGISTER(cli_commands, command)
