#include "report/report.h"
#include "cli/input.h"

static const char *output = "report.html";

static const struct cli_option options[] = {
    CLI_OUTPUT(&output, "Write the page here (default report.html)"),
    CLI_GROUP(cli_filter_options),
    CLI_END,
};

static int run(int argc, char **argv)
{
    (void)argc;
    struct sky_query query;
    struct sky_out out;
    cli_open(&query, argv[0]);
    cli_create(&out, output, SKY_MODE_PRIVATE, argv);
    cli_check(sky_out_finish(&out, sky_report_write(&out, &query)));
    cli_close(&query);
    if (!cli_given("output"))
        cli_note("wrote %s", output);
    return CLI_SUCCESS;
}

static struct cli_command command = {
    .name = "report",
    .summary = "Write one self-contained HTML page about a trace or samples",
    .usage = "[OPTION...] FILE",
    .description = "The page has a summary, the crash if there was one, a flame graph, the phases, "
                   "a timeline of each thread, and the hot functions with their code. It needs no "
                   "network. Since it shows the program's code, only its owner may read the file.",
    .example = "skytrace report trace.sky -o report.html\n"
               "skytrace report trace.sky --thread 4242 --from 2G --count 50M -o spike.html",
    .options = options,
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};
CLI_REGISTER(cli_commands, command)
