#include <inttypes.h>

#include "analysis/describe.h"
#include "analysis/listing.h"
#include "analysis/search.h"
#include "base/progress.h"
#include "cli/input.h"

enum {
    FORMAT_TEXT,
    FORMAT_ADDR
};
enum {
    LINES_AFTER_A_FIND = 20
};

static struct {
    int format;
    uint64_t tail;
    const char *next, *previous, *output;
    struct sky_listing_options listing;
} opt;

static const struct cli_option options[] = {
    CLI_GROUP(cli_filter_options),
    CLI_COUNT("tail", 0, &opt.tail, "N", "Only the last N instructions of each thread"),
    CLI_TEXT("next", 0, &opt.next, "WHAT",
             "Start at the first run, at or after --from, of a function, FILE:LINE or 0xADDRESS"),
    CLI_TEXT("previous", 0, &opt.previous, "WHAT",
             "Start at its last run before --from or the end"),
    CLI_FLAG("source", 's', &opt.listing.source, "Show source lines among the instructions"),
    CLI_FLAG("bytes", 0, &opt.listing.bytes, "Show the bytes of each instruction"),
    CLI_FLAG("times", 0, &opt.listing.times, "Show the measured time of each event, in seconds"),
    CLI_FLAG("events", 0, &opt.listing.events_only, "Show only events, such as system calls"),
    CLI_CHOICE("format", 0, &opt.format, "text|addr",
               "With addr, print each instruction's address and nothing else"),
    CLI_OUTPUT(&opt.output, "Write here, not to standard output"),
    CLI_END,
};

static void check_usage(void)
{
    const struct sky_listing_options *listing = &opt.listing;
    if (cli_given("tail") + !!opt.next + !!opt.previous > 1)
        cli_usage_error("only one of --tail, --next and --previous can be given");
    if (cli_given("tail") && (cli_given("from") || cli_given("count")))
        cli_usage_error("--tail does not go with --from or --count");
    if (opt.format == FORMAT_ADDR &&
        (listing->source || listing->bytes || listing->times || listing->events_only))
        cli_usage_error("--format addr prints only addresses");
}

static void write_title(struct sky_out *out, struct sky_trace *trace, uint32_t index)
{
    const struct sky_thread *thread = sky_trace_thread(trace, index);
    const struct sky_process *process = sky_trace_process(trace, thread->process);
    if (opt.format == FORMAT_ADDR)
        return;
    sky_out_printf(out, "thread %u", thread->tid);
    if (process) {
        sky_out_printf(out, " of process %u: ", process->pid);
        sky_out_command(out, process);
    }
    sky_out_char(out, '\n');
}

static void list_found(const struct sky_query *query, struct sky_listing *listing,
                       struct sky_out *out)
{
    const char *what = opt.next ? opt.next : opt.previous;
    uint64_t count = query->filter.count ? query->filter.count : LINES_AFTER_A_FIND;
    for (uint32_t thread = 0; thread < sky_trace_thread_count(query->trace); thread++) {
        uint64_t position = opt.next || cli_given("from") ? query->filter.from : SKY_END;
        if (!sky_query_has_thread(query, thread) ||
            !cli_check(
                sky_search(query, thread, what, opt.next ? SKY_FORWARD : SKY_BACKWARD, &position)))
            continue;
        write_title(out, query->trace, thread);
        cli_check(sky_listing_range(listing, thread, position,
                                    position + SKY_MIN(count, SKY_END - position)));
        return;
    }
    const char *hint = strrchr(what, ':') ? " (lines need debug information)" : "";
    if (!cli_given("from"))
        cli_fail("'%s' never ran%s", what, hint);
    cli_fail("'%s' did not run %s instruction %" PRIu64 "%s", what,
             opt.next ? "at or after" : "before", query->filter.from, hint);
}

static void list_threads(const struct sky_query *query, struct sky_listing *listing,
                         struct sky_out *out)
{
    const struct sky_selection *range = &query->selection;
    for (uint32_t thread = 0; thread < sky_trace_thread_count(query->trace); thread++) {
        if (!sky_query_has_thread(query, thread))
            continue;
        write_title(out, query->trace, thread);
        if (cli_given("tail"))
            cli_check(sky_listing_tail(listing, thread, opt.tail));
        else
            cli_check(
                sky_listing_range(listing, thread, range->from, range->to ? range->to : SKY_END));
    }
}

static int run(int argc, char **argv)
{
    (void)argc;
    check_usage();
    opt.listing.addresses_only = opt.format == FORMAT_ADDR;
    struct sky_query query;
    struct sky_listing *listing;
    struct sky_out out;
    cli_open(&query, argv[0]);
    cli_create(&out, opt.output, SKY_MODE_PRIVATE, argv);
    if (opt.previous || (cli_given("tail") && opt.format == FORMAT_TEXT))
        cli_check(sky_flow_measure(query.trace, &query.selection));
    sky_progress_end();
    cli_check(sky_listing_open(&query, &opt.listing, &out, &listing));
    if (opt.next || opt.previous)
        list_found(&query, listing, &out);
    else
        list_threads(&query, listing, &out);
    cli_check(sky_out_close(&out));
    if (!sky_listing_lines(listing) && !opt.listing.events_only)
        cli_note_empty(&query);
    sky_listing_close(listing);
    cli_close(&query);
    return CLI_SUCCESS;
}

static struct cli_command command = {
    .name = "dump",
    .summary = "List the instructions that ran, with system calls and signals in place",
    .usage = "[OPTION...] FILE",
    .description =
        "Each line gives an instruction's position in its thread, its address, its function and "
        "its assembly as it was at that moment. Threads are listed one after another. --next and "
        "--previous list 20 instructions, or --count N, of the first thread that has such a run.",
    .example = "skytrace dump trace.sky --tail 50 --source\n"
               "skytrace dump trace.sky --previous parse.c:120 --from 2M\n"
               "skytrace dump trace.sky --thread 4711 --format addr | sort | uniq -c",
    .options = options,
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};
CLI_REGISTER(cli_commands, command)
