#include "cli/import.h"
#include "sources/hardware/import.h"

static struct cli_importer importer = {
    .name = "etm",
    .summary = "A CoreSight snapshot folder with an Arm ETMv4 or ETE trace",
    .convert = sky_import_snapshot,
};
CLI_REGISTER(cli_importers, importer)
