#include "cli/import.h"
#include "sources/hardware/import.h"
#include "sources/perf/import_samples.h"

static struct sky_sample_import samples = {.warn = cli_warn};
static struct sky_hardware_options hardware = {.warn = cli_warn};

static const struct cli_option options[] = {
    CLI_TEXT("event", 'e', &samples.event, "NAME",
             "Take this event's samples (default: the one with most)"),
    CLI_TEXT("symfs", 0, &hardware.root, "DIR",
             "For Intel PT and CoreSight: find the traced machine's files under DIR"),
    CLI_TEXT("kernel", 0, &hardware.kernel, "FILE",
             "For Intel PT and CoreSight: the kernel's code, as a copy of kcore or a vmlinux"),
    CLI_END,
};

static int import_samples(struct sky_perf_file *file, const char *output)
{
    struct sky_sample_totals totals;

    SKY_TRY(sky_perf_import_samples(file, output, &samples, &totals));
    if (totals.lost > 0)
        cli_warn("the kernel dropped %s samples", sky_grouped(totals.lost).text);
    cli_note("wrote %s samples to %s", sky_grouped(totals.samples).text, output);
    return 0;
}

static int import_hardware(struct sky_perf_file *file, const char *output)
{
    SKY_TRY(sky_import_auxtrace(file, &hardware, output));
    cli_note_imported(output);
    return 0;
}

static int convert(const char *input, const char *output)
{
    struct sky_perf_file file;

    SKY_TRY(sky_perf_file_open(&file, input));

    int result = file.has_auxtrace && !samples.event ? import_hardware(&file, output)
                                                     : import_samples(&file, output);

    sky_perf_file_close(&file);
    return result;
}

static struct cli_importer importer = {
    .name = "perf",
    .summary = "The output of perf record: samples, Intel PT or CoreSight",
    .options = options,
    .convert = convert,
};
CLI_REGISTER(cli_importers, importer)
