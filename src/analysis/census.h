/* How much of everything a trace holds. */
#pragma once

#include "query/query.h"

struct sky_thread_census {
    uint64_t instructions, samples;
};

struct sky_census {
    uint64_t instructions, samples;
    uint64_t events[SKY_EVENT_KIND_COUNT];
    uint64_t gaps[SKY_GAP_REASON_COUNT];
    uint64_t first_time, last_time;    /* 0 if no event has a time */
    struct sky_thread_census *threads; /* by index */
};

/* Counts the threads that the query selects. Free the census even after a failure. */
int sky_census_take(const struct sky_query *query, struct sky_census *census);
void sky_census_free(struct sky_census *census);
