/*
 * A profile in callgrind's format, for KCachegrind and callgrind_annotate: the count and source
 * line of each instruction, each call site's calls and inclusive cost, and direct jumps.
 */
#pragma once

#include "query/query.h"

/* Returns 0 or a sky_error. */
int sky_export_callgrind(struct sky_out *out, const struct sky_query *query);
