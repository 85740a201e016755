/* How a traced program came to crash. */
#pragma once

#include "query/query.h"

struct sky_crash {
    uint32_t thread;
    struct sky_event signal; /* without data or chain */
};

/*
 * Finds the first selected thread that a fault or abort() killed. Returns 1 if there is one, 0 if
 * not, or a negative sky_error. Reads only the end of threads whose process died of such a signal.
 */
int sky_crash_find(const struct sky_query *query, struct sky_crash *crash);

/*
 * Writes the signal, the call chain, and the last calls and branches. With `quickly`, the chain of
 * a very long thread lacks the callers from before its last seconds.
 */
int sky_crash_print(struct sky_out *out, const struct sky_query *query,
                    const struct sky_crash *crash, bool quickly);
