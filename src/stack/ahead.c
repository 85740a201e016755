#include "stack/ahead.h"

#include <pthread.h>

#include "flow/parallel.h"

enum {
    MIN_CHUNKS = 8,    /* each worker must decode the code anew */
    MAX_WORKERS = 4,   /* more could not be kept up with, and waiting scripts are large */
    MAX_CUES = 1 << 21 /* a chunk with more is left to the feed */
};

struct spare {
    struct sky_script script;
    struct spare *next;
    bool whole;
};

struct worker {
    struct sky_routines routines;
    struct sky_scanner scanner;
} __attribute__((aligned(128)));

struct team {
    struct worker workers[MAX_WORKERS];
    struct sky_feed *feed;
    sky_stop_fn *on_stop;
    void *context;
    uint32_t first_chunk;
    bool done;

    pthread_mutex_t lock;
    struct spare *spares; /* reused, since fresh memory is slow to touch */
};

static int start_worker(void *context, unsigned index, struct sky_cursor *cursor)
{
    struct team *team = context;
    struct worker *worker = &team->workers[index];
    const struct sky_routines *shared = team->feed->tracker.routines;
    SKY_TRY(sky_routines_init(&worker->routines, shared->trace, shared->symbols));
    sky_scanner_init(&worker->scanner, cursor, &worker->routines);
    return 0;
}

static void keep_spare(void *context, struct sky_piece *piece)
{
    struct team *team = context;
    struct spare *spare = piece->result;
    pthread_mutex_lock(&team->lock);
    spare->next = team->spares;
    team->spares = spare;
    pthread_mutex_unlock(&team->lock);
    piece->result = NULL;
}

static int write_script(void *context, struct sky_piece *piece, struct sky_cursor *cursor)
{
    (void)cursor;
    struct team *team = context;
    if (piece->chunk < team->first_chunk)
        return 0;
    pthread_mutex_lock(&team->lock);
    struct spare *spare = team->spares;
    team->spares = spare ? spare->next : NULL;
    pthread_mutex_unlock(&team->lock);
    if (!(piece->result = spare = spare ? spare : calloc(1, sizeof *spare)))
        return sky_fail_nomem();

    struct sky_scanner *scanner = &team->workers[piece->worker].scanner;
    sky_scanner_begin(scanner);
    int more = sky_scanner_write(scanner, &spare->script, MAX_CUES);
    spare->whole = more == 0;
    return SKY_MIN(more, 0);
}

static int run_until(struct team *team, int (*run)(struct sky_feed *feed))
{
    int stop;
    while ((stop = run(team->feed)) == SKY_FEED_STARTING || stop == SKY_FEED_EVENT)
        SKY_TRY(team->on_stop(team->context, stop));
    team->done = stop == SKY_FEED_DONE;
    return stop;
}

static int track_script(void *context, struct sky_piece *piece)
{
    struct team *team = context;
    const struct spare *spare = piece->result;
    if (!spare)
        return 0;
    int result = sky_feed_give(team->feed, spare->whole ? &spare->script : NULL);
    if (result == 0)
        result = run_until(team, sky_feed_run_chunk);
    keep_spare(team, piece);
    /* Only a failure stops a job early. */
    return team->done ? SKY_ERR_INTERNAL : SKY_MIN(result, 0);
}

bool sky_ahead_pays(const struct sky_feed *feed)
{
    return feed->end_chunk - feed->next_chunk >= MIN_CHUNKS && sky_flow_workers(NULL) > 1;
}

int sky_ahead_run(struct sky_feed *feed, sky_stop_fn *on_stop, void *context)
{
    struct sky_trace *trace = feed->tracker.routines->trace;
    bool *selected = calloc(sky_trace_thread_count(trace), sizeof *selected);
    if (!selected)
        return sky_fail_nomem();
    selected[feed->tracker.thread] = true;
    struct team team = {.feed = feed,
                        .on_stop = on_stop,
                        .context = context,
                        .first_chunk = feed->next_chunk,
                        .lock = PTHREAD_MUTEX_INITIALIZER};
    struct sky_selection selection = {selected,
                                      .workers = SKY_MIN(sky_flow_workers(NULL), MAX_WORKERS)};
    int result = sky_flow_run(trace, &selection,
                              &(struct sky_job){.context = &team,
                                                .start = start_worker,
                                                .work = write_script,
                                                .commit = track_script,
                                                .discard = keep_spare});
    free(selected);
    for (size_t i = 0; i < MAX_WORKERS; i++)
        sky_routines_free(&team.workers[i].routines);
    for (struct spare *next, *spare = team.spares; spare; spare = next) {
        next = spare->next;
        sky_script_free(&spare->script);
        free(spare);
    }
    if (team.done || result < 0)
        return team.done ? 0 : result;
    return run_until(&team, sky_feed_run);
}
