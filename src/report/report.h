/* One offline HTML page about a trace or samples. Its size is bounded, whatever the trace's. */
#pragma once

#include "query/query.h"

/* Returns 0 or a sky_error: SKY_ERR_UNSUPPORTED if the build had no D3. */
int sky_report_write(struct sky_out *out, const struct sky_query *query);
