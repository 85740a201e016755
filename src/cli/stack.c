#include "analysis/calls/chain.h"
#include "analysis/calls/crash.h"
#include "cli/input.h"

enum {
    DEFAULT_FRAMES = 300
};

static struct {
    uint64_t at, call, frames;
    const char *function;
    bool json, crash;
} opt = {.at = SKY_END, .call = 1, .frames = DEFAULT_FRAMES};

static const struct cli_option options[] = {
    CLI_COUNT("at", 0, &opt.at, "N", "At instruction (or sample) N of the thread, from 0"),
    CLI_TEXT("function", 'f', &opt.function, "NAME",
             "At the start of a call of this function; NAME may hold the wildcards * and ?"),
    CLI_COUNT("call", 0, &opt.call, "K", "Which of its calls, from 1 (default 1)"),
    CLI_FLAG("crash", 0, &opt.crash, "Also print the fatal signal and the last calls and branches"),
    CLI_COUNT("frames", 0, &opt.frames, "N",
              "Print at most N frames; 0 for all (default 300; JSON always has all)"),
    CLI_FLAG("json", 0, &opt.json, "Print JSON"),
    CLI_GROUP(cli_thread_options),
    CLI_END,
};

static void check_options(void)
{
    if (cli_given("at") + (opt.function != NULL) + opt.crash > 1)
        cli_usage_error("give only one of --at, --function and --crash");
    if (cli_given("call") && (!opt.function || !opt.call))
        cli_usage_error("--call needs --function, and counts from 1");
    if (opt.crash && opt.json)
        cli_usage_error("--crash does not go with --json; without it the chain is the same");
}

static uint32_t choose_thread(const struct sky_query *query)
{
    struct sky_crash crash;
    if (!cli_given("at") && cli_check(sky_crash_find(query, &crash)))
        return crash.thread;
    uint32_t thread = 0;
    while (thread < sky_trace_thread_count(query->trace) && !sky_query_has_thread(query, thread))
        thread++;
    return thread;
}

static void print_chain(struct sky_out *out, const struct sky_query *query)
{
    struct sky_chain chain;
    cli_check(opt.function ? sky_chain_at_call(&chain, query, opt.call)
                           : sky_chain_at(&chain, query, choose_thread(query), opt.at));
    if (opt.json) {
        sky_chain_print_json(out, &chain, query);
    } else {
        sky_out_printf(out, "Thread %u at %s %s\n",
                       sky_trace_thread(query->trace, chain.thread)->tid,
                       chain.sampled ? "sample" : "instruction", sky_grouped(chain.position).text);
        sky_chain_print(out, &chain, query, opt.frames);
    }
    SKY_VEC_FREE(&chain.links);
}

static int run(int argc, char **argv)
{
    (void)argc;
    check_options();
    struct sky_query query;
    struct sky_out out;
    struct sky_crash crash;
    cli_open(&query, argv[0]);
    query.filter.function = opt.function;
    cli_check(sky_out_open(&out, NULL, 0));
    if (!opt.crash)
        print_chain(&out, &query);
    else if (cli_check(sky_crash_find(&query, &crash)))
        cli_check(sky_crash_print(&out, &query, &crash, false));
    else
        cli_fail("nothing crashed in %s", query.path);
    cli_check(sky_out_close(&out));
    cli_close(&query);
    return CLI_SUCCESS;
}

static struct cli_command command = {
    .name = "stack",
    .summary = "Show the call chain at any instruction",
    .usage = "[OPTION...] FILE",
    .description =
        "Without options, shows the chain at the end of the thread that crashed, or else "
        "of the first thread. The chain comes from the calls and returns that ran, so it "
        "needs no frame pointers or unwind tables, and survives a smashed stack.",
    .example = "skytrace stack trace.sky\n"
               "skytrace stack trace.sky --thread 4242 --at 15M\n"
               "skytrace stack trace.sky --function malloc --call 1000 --json",
    .options = options,
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};
CLI_REGISTER(cli_commands, command)
