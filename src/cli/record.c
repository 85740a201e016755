#include "base/spawn.h"
#include "cli/crash.h"
#include "cli/recording.h"

static struct sky_record_options settings = {.output = "trace.sky"};

static struct {
    uint64_t pid;
    int clock;
    cli_list snapshots;
} opt;

static const struct cli_option options[] = {
    CLI_OUTPUT(&settings.output, "Write the trace here (default trace.sky)"),
    CLI_COUNT("pid", 'p', &opt.pid, "PID", "Trace this running process, until it ends or Ctrl-C"),
    CLI_DURATION("duration", 0, &settings.duration, "TIME", "With --pid: detach after this long"),
    CLI_COUNT("last", 0, &settings.last, "N",
              "Keep only about the last N instructions of each thread; SIGUSR1 writes a snapshot"),
    CLI_LIST("snapshot-at", 0, &opt.snapshots, "FN",
             "With --last: write a snapshot each time that a thread reaches this function"),
    CLI_FLAG("mem", 0, &settings.agent.data,
             "Also record the address and size of each data access"),
    CLI_GROUP(cli_recording_options),
    CLI_CHOICE("clock", 0, &opt.clock, "events|calls",
               "What gets a time stamp: events and full buffers (default), or also each call and "
               "return"),
    CLI_END,
};

static void check_usage(int argc)
{
    cli_check_command_or_pid(argc, opt.pid);
    if (cli_given("last") && !settings.last)
        cli_usage_error("--last must be at least 1");
    if (opt.snapshots.count && !settings.last)
        cli_usage_error("--snapshot-at goes with --last");
    if (cli_given("cpu") && argc == 0)
        cli_usage_error("--cpu comes too late for a process that is running");
}

static void print_summary(const struct sky_record_result *result)
{
    struct sky_out line = {0};
    sky_out_printf(&line, "traced %s branches in %s thread%s",
                   sky_human_count(result->branches).text, sky_grouped(result->threads).text,
                   result->threads == 1 ? "" : "s");
    if (result->processes > 1)
        sky_out_printf(&line, " of %s processes", sky_grouped(result->processes).text);
    if (*result->write_error)
        sky_out_printf(&line, "; incomplete: %s", result->write_error);
    else
        sky_out_printf(&line, ", %s", sky_human_size(result->size).text);
    if (*result->incomplete)
        sky_out_printf(&line, "; incomplete: %s", result->incomplete);
    sky_out_text(&line, "; try: skytrace hist ");
    sky_out_shell_word(&line, settings.output);
    cli_note("%s", sky_out_string(&line));
    sky_out_discard(&line);
}

static int run(int argc, char **argv)
{
    struct sky_record_result result;
    check_usage(argc);
    if (!strcmp(settings.output, "-"))
        cli_usage_error("standard output is the program's; give -o a file");
    settings.command = argc > 0 ? argv : NULL;
    settings.pid = (pid_t)opt.pid;
    settings.agent.clock_calls = opt.clock;
    settings.agent.flight = settings.last != 0;
    cli_add_hooks(&settings, &opt.snapshots, HOOK_SNAPSHOT);
    cli_prepare_recording(&settings);
    cli_check_recording(&settings, &result, sky_record(&settings, &result));
    if (result.any_signal && !*result.write_error)
        cli_report_crash(settings.output);
    print_summary(&result);
    return sky_shell_status(result.status);
}

static struct cli_command command = {
    .name = "record",
    .summary = "Record every instruction that a program runs",
    .usage = "[OPTION...] (-- COMMAND [ARGUMENT...] | --pid PID)",
    .description =
        "Runs an unmodified x86-64 program at close to native speed, with all its threads "
        "and children, and writes one trace that only you can read. Exits as the command "
        "did. If the program crashes, prints how it got there.",
    .example = "skytrace record -- python3 x.py\n"
               "skytrace record --start-at handle_request --stop-at send_reply -- ./server\n"
               "skytrace record --last 100M --snapshot-at report_timeout -- ./server\n"
               "skytrace record --pid 1234 --duration 2s -o server.sky",
    .options = options,
    .max_arguments = CLI_ANY_NUMBER,
    .runs_program = true,
    .run = run,
};
CLI_REGISTER(cli_commands, command)
