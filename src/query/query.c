#include "query/query.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/progress.h"

static void query_progress(void *context, uint64_t done, uint64_t total)
{
    (void)context;
    sky_progress_set("Reading the trace", done, total);
}

static int query_select_threads(struct sky_query *query)
{
    const struct sky_filter *filter = &query->filter;
    uint32_t count = sky_trace_thread_count(query->trace);
    bool *selected = calloc((size_t)count + 1, sizeof *selected), any = false;
    if (!selected)
        return sky_fail_nomem();
    query->selection.threads = selected;
    for (uint32_t i = 0; i < count; i++) {
        const struct sky_thread *thread = sky_trace_thread(query->trace, i);
        const struct sky_process *process = sky_trace_process(query->trace, thread->process);
        selected[i] = (!filter->tid || filter->tid == thread->tid) &&
                      (!filter->pid || (process && filter->pid == process->pid));
        any |= selected[i];
    }
    if (any)
        return 0;
    return sky_fail(SKY_ERR_NOT_FOUND, "%s has no %s %" PRIu64 "%s; 'skytrace info' lists them",
                    query->path, filter->tid ? "thread" : "process",
                    filter->tid ? filter->tid : filter->pid,
                    filter->tid && filter->pid ? " in that process" : "");
}

static int query_start(struct sky_query *query)
{
    const struct sky_filter *filter = &query->filter;
    bool bounded = filter->count && filter->count < UINT64_MAX - filter->from;
    query->selection = (struct sky_selection){.from = filter->from,
                                              .to = bounded ? filter->from + filter->count : 0,
                                              .shard = filter->shard,
                                              .shards = filter->shards,
                                              .progress = query_progress};
    SKY_TRY(sky_trace_open(query->path, &query->trace));
    SKY_TRY(sky_symbols_open(query->trace, &query->symbols));
    return filter->pid || filter->tid ? query_select_threads(query) : 0;
}

int sky_query_open(struct sky_query *query, const char *path, const struct sky_filter *filter)
{
    *query = (struct sky_query){.path = path};
    if (filter)
        query->filter = *filter;
    int result = query_start(query);
    if (result < 0)
        sky_query_close(query);
    return result;
}

void sky_query_close(struct sky_query *query)
{
    sky_progress_end();
    sky_symbols_close(query->symbols);
    sky_trace_close(query->trace);
    free((bool *)query->selection.threads);
    *query = (struct sky_query){0};
}

int sky_query_count(const struct sky_query *query, const struct sky_counter *counter)
{
    unsigned workers = sky_flow_workers(&query->selection);
    struct sky_counter *counters = calloc(workers, sizeof *counters);
    if (!counters)
        return sky_fail_nomem();
    for (unsigned i = 0; i < workers; i++)
        counters[i] = *counter;
    int result = sky_flow_count(query->trace, &query->selection, counters);
    free(counters);
    sky_progress_end();
    return result;
}

enum sky_arch sky_query_arch(const struct sky_query *query, uint32_t space)
{
    const struct sky_space *found = sky_trace_space(query->trace, space);
    return found ? found->arch : SKY_ARCH_UNKNOWN;
}

int sky_query_fail_empty(const struct sky_query *query)
{
    const struct sky_filter *filter = &query->filter;
    bool part = filter->from || filter->count || filter->pid || filter->tid;
    const char *where = part ? "the selected part of " : "";
    if (!filter->function)
        return sky_fail(SKY_ERR_NOT_FOUND, "nothing ran in %s%s", where, query->path);
    return sky_fail(SKY_ERR_NOT_FOUND, "no function like '%s' ran in %s%s", filter->function, where,
                    query->path);
}
