/* Feeds one thread's flow to a tracker, skipping the branches that stay within a function. */
#pragma once

#include "flow/cursor.h"
#include "stack/tracker.h"

enum {
    SKY_FEED_BATCH = 256
};

/* Why sky_feed_run() has returned. */
enum sky_feed_stop {
    SKY_FEED_DONE,
    SKY_FEED_STARTING, /* before the first instruction, which is at `start_pc` */
    SKY_FEED_EVENT     /* before `event`, which is of a kind in `stop_at` */
};

struct sky_feed {
    struct sky_tracker tracker;

    /* Set these before the first run. */
    const struct sky_stack_observer *observer; /* NULL if no part of the thread is selected */
    uint64_t from, to;                         /* that part, in instructions or samples */
    bool sampled;                              /* follow the samples, not the flow */
    bool to_the_end;                           /* go on after `to`, for another thread's sake */
    bool shows_progress;
    uint32_t stop_at; /* a bit for each sky_event_kind */

    const struct sky_event *event;
    uint64_t start_pc;

    /* The rest is private. */
    struct sky_cursor *cursor;
    struct sky_step steps[SKY_FEED_BATCH];
    int next, count;
    uint32_t chunk;
    uint64_t edge; /* the next position at which the observer starts or stops */
    uint64_t samples;
    struct sky_move held; /* ends a segment, and waits for its time stamp */
    bool holding, between_segments, started, stopped, passed;
};

/* Makes a cursor fit for feeds that use these routines. */
void sky_feed_prepare_cursor(struct sky_cursor *cursor, struct sky_routines *routines);
/* Sets a zeroed feed to the start of a thread. Free its tracker afterwards. */
void sky_feed_init(struct sky_feed *feed, struct sky_cursor *cursor, struct sky_routines *routines,
                   struct sky_parking *parking, uint32_t thread);
int sky_feed_start(struct sky_feed *feed);
/* Returns an enum sky_feed_stop, or a negative sky_error. Call it again to go on. */
int sky_feed_run(struct sky_feed *feed);
