#include "analysis/census.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/progress.h"
#include "format/weights.h"

struct taking {
    struct sky_census *census;
    bool weights_are_counts;
    pthread_mutex_t lock;
};

static void census_add_times(struct sky_census *census, uint64_t first, uint64_t last)
{
    if (first && (!census->first_time || first < census->first_time))
        census->first_time = first;
    census->last_time = SKY_MAX(census->last_time, last);
}

static void census_add(struct sky_census *census, const struct sky_census *part, uint32_t thread)
{
    for (size_t i = 0; i < SKY_COUNT_OF(part->events); i++)
        census->events[i] += part->events[i];
    for (size_t i = 0; i < SKY_COUNT_OF(part->gaps); i++)
        census->gaps[i] += part->gaps[i];
    census->samples += part->samples;
    census->threads[thread].samples += part->samples;
    census_add_times(census, part->first_time, part->last_time);
}

static int census_count_events(void *context, struct sky_piece *piece, struct sky_cursor *cursor)
{
    struct taking *taking = context;
    struct sky_census part = {0};
    const struct sky_event *event;
    int status;
    while ((status = sky_cursor_next_event(cursor, &event)) > 0) {
        if (event->kind < SKY_EVENT_KIND_COUNT)
            part.events[event->kind]++;
        if (event->kind == SKY_EVENT_GAP && event->gap.reason < SKY_GAP_REASON_COUNT)
            part.gaps[event->gap.reason]++;
        if (event->kind == SKY_EVENT_SAMPLE)
            part.samples += taking->weights_are_counts ? SKY_MAX(event->sample.weight, 1) : 1;
        census_add_times(&part, event->time, event->time);
    }
    pthread_mutex_lock(&taking->lock);
    census_add(taking->census, &part, piece->thread);
    pthread_mutex_unlock(&taking->lock);
    return status;
}

int sky_census_take(const struct sky_query *query, struct sky_census *census)
{
    uint32_t thread_count = sky_trace_thread_count(query->trace);
    *census = (struct sky_census){.threads = calloc(thread_count + 1, sizeof *census->threads)};
    if (!census->threads)
        return sky_fail_nomem();
    struct taking taking = {census, sky_weights_are_counts(query->trace),
                            PTHREAD_MUTEX_INITIALIZER};
    struct sky_job job = {.context = &taking, .work = census_count_events};
    SKY_TRY(sky_flow_measure(query->trace, &query->selection));
    SKY_TRY(sky_flow_run(query->trace, &query->selection, &job));
    sky_progress_end();
    for (uint32_t thread = 0; thread < thread_count; thread++)
        if (sky_query_has_thread(query, thread))
            census->instructions += census->threads[thread].instructions =
                sky_trace_thread_length(query->trace, thread);
    return 0;
}

void sky_census_free(struct sky_census *census)
{
    free(census->threads);
    census->threads = NULL;
}
