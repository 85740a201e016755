/* A trace for ui.perfetto.dev: track events in Perfetto's protobuf format, a track per thread. */
#pragma once

#include "query/query.h"

/*
 * Keeps the longest `max_calls` calls (0: all). If any are dropped, a sentence saying so goes into
 * the file and to `note`. Returns 0 or a sky_error.
 */
int sky_export_perfetto(struct sky_out *out, const struct sky_query *query, uint64_t max_calls,
                        struct sky_out *note);
