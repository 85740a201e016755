#include "cli/import.h"
#include "format/reader.h"

struct cli_entry *cli_importers;

static struct {
    const char *format, *output;
} opt = {.output = "trace.sky"};

static const struct cli_option options[] = {
    CLI_TEXT("from", 0, &opt.format, "FORMAT", "What INPUT is: one of the formats below"),
    CLI_OUTPUT(&opt.output, "Write the trace here (default trace.sky)"),
    CLI_END,
};

void cli_note_imported(const char *output)
{
    struct sky_trace *trace;
    if (strcmp(output, "-") == 0 || sky_trace_open(output, &trace) < 0)
        return; /* it went to a pipe or a device */
    const char *why = sky_trace_incomplete(trace);
    cli_note("wrote %s to %s%s%s", sky_human_size(sky_trace_file_size(trace)).text, output,
             why ? "; incomplete: " : "", why ? why : "");
    sky_trace_close(trace);
}

static int run(int argc, char **argv)
{
    (void)argc;
    const struct cli_importer *importer = cli_choose_format("--from", opt.format);
    cli_protect_inputs(opt.output, argv);
    cli_check(importer->convert(argv[0], opt.output));
    return CLI_SUCCESS;
}

static struct cli_command command = {
    .name = "import",
    .summary = "Convert another tool's trace or samples",
    .usage = "--from FORMAT [OPTION...] INPUT",
    .example = "skytrace import --from perf perf.data -o perf.sky\n"
               "skytrace import --from addrs --elf vmlinux addresses.txt",
    .options = options,
    .formats = &cli_importers,
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};
CLI_REGISTER(cli_commands, command)
