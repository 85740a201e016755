/* A profile for pprof: gzipped profile.proto, with one location for each function. */
#pragma once

#include "analysis/calls/outline.h"

/* What the outline has left out counts to its caller. Returns 0 or a sky_error. */
int sky_export_pprof(struct sky_out *out, const struct sky_query *query,
                     const struct sky_call_tree *tree, const struct sky_outline *outline);
