#include "cli/crash.h"

#include <stdio.h>

#include "analysis/calls/crash.h"
#include "cli/cli.h"

static int report(const struct sky_query *query)
{
    struct sky_crash crash;
    int result = sky_crash_find(query, &crash);
    if (result <= 0)
        return result;
    struct sky_out text = {0};
    result = sky_crash_print(&text, query, &crash, true);
    fprintf(stderr, "skytrace: %s", sky_out_string(&text));
    sky_out_discard(&text);
    return result;
}

void cli_report_crash(const char *path)
{
    struct sky_query query;
    if (sky_query_open(&query, path, NULL) < 0 || report(&query) < 0)
        cli_warn("cannot show how the program ended: %s", sky_error_message());
    sky_query_close(&query);
}
