#include "base/parse.h"
#include "cli/import.h"
#include "sources/addrs/import.h"

static struct {
    const char *elf, *base, *columns;
    int slots;
} opt = {.slots = SKY_SLOTS_ANY};

static const struct cli_option options[] = {
    CLI_TEXT("elf", 0, &opt.elf, "FILE", "The program that the addresses are in"),
    CLI_TEXT("base", 0, &opt.base, "ADDRESS", "Where it was loaded, if not where it was linked"),
    CLI_TEXT("columns", 0, &opt.columns, "LIST",
             "What the columns are, as time,address,count with - to skip one (default: as the "
             "header says, else guessed)"),
    CLI_CHOICE("slots", 0, &opt.slots, SKY_SLOTS_CHOICES,
               "Accept only this numbering of IA-64 slots (default: any)"),
    CLI_END,
};

static int convert(const char *input, const char *output)
{
    struct sky_addrs_options wanted = {opt.elf, SKY_UNKNOWN, opt.columns,
                                       (enum sky_slots)opt.slots};
    struct sky_addrs_summary summary;
    if (opt.base)
        SKY_TRY(sky_parse_hex(opt.base, &wanted.base));
    cli_protect_inputs(output, (char *[]){(char *)opt.elf, NULL});
    SKY_TRY(sky_addrs_import(input, output, &wanted, &summary));
    if (summary.title_lines)
        cli_note("passed over %s line%s before the first address",
                 sky_grouped(summary.title_lines).text, summary.title_lines == 1 ? "" : "s");
    if (summary.guessed)
        cli_note("took the columns as %s; --columns overrides that", summary.layout);
    if (summary.outside)
        cli_warn("%s samples are outside the code of %s", sky_grouped(summary.outside).text,
                 opt.elf);
    cli_note("wrote %s samples to %s%s", sky_grouped(summary.samples).text, output,
             opt.elf ? "" : ", without names: --elf adds them");
    return 0;
}

static struct cli_importer importer = {
    .name = "addrs",
    .summary = "A text list of addresses, with optional times or counts; - is standard input",
    .options = options,
    .convert = convert,
};
CLI_REGISTER(cli_importers, importer)
