#include "export/calls/callgrind.h"
#include "cli/export.h"

static int write_callgrind(const struct sky_query *query, struct sky_out *out)
{
    return sky_export_callgrind(out, query);
}

static struct cli_exporter exporter = {
    .name = "callgrind",
    .summary = "Instructions, lines, calls and jumps, for KCachegrind and callgrind_annotate",
    .write = write_callgrind,
};
CLI_REGISTER(cli_exporters, exporter)
