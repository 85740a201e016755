#include "cli/import.h"
#include "sources/hardware/import.h"

static int convert(const char *input, const char *output)
{
    SKY_TRY(sky_import_snapshot(input, output));
    cli_note_imported(output);
    return 0;
}

static struct cli_importer importer = {
    .name = "etm",
    .summary = "A CoreSight snapshot folder with an Arm ETMv4 or ETE trace",
    .convert = convert,
};
CLI_REGISTER(cli_importers, importer)
