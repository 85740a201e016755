#include "export/perf.h"

#include <libgen.h>
#include <stdio.h>

#include "base/companion.h"
#include "cli/export.h"

/* perf finds the code file by the path in the mappings, from whichever folder it is run in. */
static int perf_code_path(const char *output, char path[PATH_MAX])
{
    char folder[PATH_MAX], name[PATH_MAX], absolute[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", output);
    snprintf(name, sizeof name, "%s", output);
    if (!realpath(dirname(folder), absolute))
        return sky_fail_errno("cannot find the folder of %s", output);
    if (snprintf(path, PATH_MAX, "%s/%s.code", absolute, basename(name)) >= PATH_MAX)
        return sky_fail(SKY_ERR_LIMIT, "the path of %s is too long", output);
    return 0;
}

static int perf_write(const struct sky_query *query, struct sky_out *out)
{
    if (!out->file.temporary)
        return sky_fail(SKY_ERR_USAGE, "a perf.data must be a regular file: name one with -o");
    sky_export_perf_fn *export =
        sky_module_symbol("pt_export", "sky_export_perf", "libipt (libipt-dev)");
    if (!export)
        return SKY_ERR_UNSUPPORTED;
    char code_path[PATH_MAX];
    struct sky_perf_export result;
    SKY_TRY(perf_code_path(out->file.path, code_path));
    SKY_TRY(export(query->trace, &query->selection, out, code_path, &result));
    if (result.wrote_code_file)
        cli_note("code that is in no file went to %s, where perf will look for it", code_path);
    if (result.lost_loop)
        cli_warn("a loop ran that has no conditional branch; Intel PT cannot count its passes");
    return 0;
}

static struct cli_exporter exporter = {
    .name = "perf",
    .summary = "A perf.data with Intel PT packets, for perf script and perf report",
    .holds_code = true,
    .write = perf_write,
};
CLI_REGISTER(cli_exporters, exporter)
