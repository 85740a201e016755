/* What an analysis is asked about: a trace, its names, and the part of it that matters. */
#pragma once

#include "flow/parallel.h"
#include "symbols/symbols.h"

/* A zeroed filter selects everything. */
struct sky_filter {
    uint64_t pid, tid;    /* 0: any */
    uint64_t from, count; /* positions within each thread; a count of 0 runs to the end */
    const char *function; /* NULL: any; else see sky_function_matches() */
    /* The work is split into `shards` (0: not split), and this is number `shard`, from 0. */
    uint32_t shard, shards;
};

struct sky_query {
    const char *path;
    struct sky_trace *trace;
    struct sky_symbols *symbols;
    struct sky_filter filter;
    /* The filter, but for its function, as the walk takes it. It reports to base/progress.h. */
    struct sky_selection selection;
};

/* `filter` may be NULL. SKY_ERR_NOT_FOUND if it names a process or thread that the trace lacks. */
int sky_query_open(struct sky_query *query, const char *path, const struct sky_filter *filter);
void sky_query_close(struct sky_query *query);

/* Counts the selection in parallel, with one counter that every worker calls. */
int sky_query_count(const struct sky_query *query, const struct sky_counter *counter);
/* SKY_ARCH_UNKNOWN if there is no such space. */
enum sky_arch sky_query_arch(const struct sky_query *query, uint32_t space);
/* Returns SKY_ERR_NOT_FOUND, with a message that says that nothing matched the filter. */
int sky_query_fail_empty(const struct sky_query *query);

static inline bool sky_query_has_thread(const struct sky_query *query, uint32_t thread)
{
    return !query->selection.threads || query->selection.threads[thread];
}

static inline bool sky_query_has_function(const struct sky_query *query,
                                          const struct sky_function *function)
{
    return !query->filter.function || sky_function_matches(function, query->filter.function);
}
