#include "stack/feed.h"

#include "base/progress.h"

/* What is kept in a block's user words. */
struct block_note {
    struct sky_spot target; /* of a direct branch, as of `generation` */
    uint32_t generation;
    uint16_t branch_offset;
    uint16_t crossing : 14; /* the instruction at which it runs into another function, or 0 */
    uint16_t leaves : 2;    /* the exits that may change the stack: enum sky_watch */
} __attribute__((may_alias));

_Static_assert(sizeof(struct block_note) <= sizeof((struct sky_block *)0)->user, "it must fit");

static struct block_note *note_of(struct sky_block *block)
{
    return (struct block_note *)block->user;
}

/* If a lookup fails the spot stays zero, and the tracker meets the same failure and reports it. */
static struct sky_spot spot_at(struct sky_routines *routines, const struct sky_block *block,
                               uint64_t address)
{
    struct sky_spot spot = {0};
    (void)sky_routines_find(routines, block->space, block->generation, address, &spot);
    return spot;
}

static unsigned watch_block(void *context, struct sky_block *block)
{
    struct sky_routines *routines = context;
    struct block_note *note = note_of(block);
    note->generation = block->generation;
    note->branch_offset = block->offsets[block->branch_index];
    uint32_t last = spot_at(routines, block, block->address + note->branch_offset).routine;
    while (note->crossing < block->branch_index &&
           spot_at(routines, block, sky_block_address(block, note->crossing)).routine != last)
        note->crossing++;

    bool direct = (block->branch == SKY_BRANCH_JUMP || block->branch == SKY_BRANCH_CALL) &&
                  !(block->flags & SKY_INSN_INDIRECT);
    if (direct)
        note->target = spot_at(routines, block, block->target);
    if (block->branch != SKY_BRANCH_JUMP || !direct || note->target.routine != last)
        note->leaves |= SKY_WATCH_TAKEN;
    if ((block->branch == SKY_BRANCH_NONE || (block->flags & SKY_INSN_CONDITIONAL)) &&
        spot_at(routines, block, block->fall_through).is_entry)
        note->leaves |= SKY_WATCH_NOT_TAKEN;
    return note->crossing ? SKY_WATCH_TAKEN | SKY_WATCH_NOT_TAKEN : note->leaves;
}

void sky_feed_prepare_cursor(struct sky_cursor *cursor, struct sky_routines *routines)
{
    sky_cursor_watch(cursor, watch_block, routines);
}

void sky_feed_init(struct sky_feed *feed, struct sky_cursor *cursor, struct sky_routines *routines,
                   struct sky_parking *parking, uint32_t thread)
{
    feed->tracker =
        (struct sky_tracker){.routines = routines, .parking = parking, .thread = thread};
    feed->cursor = cursor;
    feed->chunk = SKY_NONE;
    feed->between_segments = true;
}

int sky_feed_start(struct sky_feed *feed)
{
    feed->edge = feed->observer ? feed->from : SKY_END;
    bool whole = feed->to_the_end || feed->sampled || !feed->observer;
    return sky_cursor_seek(feed->cursor, feed->tracker.thread, 0, whole ? SKY_END : feed->to);
}

/* Starts or stops the observer, at its exact position, once the flow has got to `point`. */
static int cross_edges(struct sky_feed *feed, uint64_t point)
{
    struct sky_tracker *tracker = &feed->tracker;
    while (point >= feed->edge) {
        if (!feed->sampled)
            tracker->position = feed->edge;
        if (tracker->observer) {
            feed->edge = SKY_END;
            feed->passed = true;
            return sky_tracker_close(tracker, false);
        }
        feed->edge = feed->to;
        SKY_TRY(sky_tracker_open(tracker, feed->observer));
    }
    return 0;
}

static inline int reach(struct sky_feed *feed, uint64_t position)
{
    if (SKY_UNLIKELY(position >= feed->edge))
        SKY_TRY(cross_edges(feed, position));
    feed->tracker.position = position;
    return 0;
}

static inline void describe_move(const struct sky_tracker *tracker, const struct sky_step *step,
                                 struct sky_move *move)
{
    static const uint8_t kinds[SKY_BRANCH_RESUME + 1][2] = {
        [SKY_BRANCH_NONE] = {SKY_MOVE_JUMP, SKY_MOVE_JUMP},
        [SKY_BRANCH_JUMP] = {SKY_MOVE_JUMP, SKY_MOVE_INDIRECT_JUMP},
        [SKY_BRANCH_CALL] = {SKY_MOVE_CALL, SKY_MOVE_CALL},
        [SKY_BRANCH_RETURN] = {SKY_MOVE_RETURN, SKY_MOVE_RETURN},
        [SKY_BRANCH_RESUME] = {SKY_MOVE_INDIRECT_JUMP, SKY_MOVE_INDIRECT_JUMP},
    };
    const struct sky_block *block = step->block;
    const struct block_note *note = note_of(step->block);
    move->kind = kinds[step->taken ? step->branch : SKY_BRANCH_NONE]
                      [(block->flags & SKY_INSN_INDIRECT) != 0];
    move->site = block->address + note->branch_offset;
    move->target = step->next;
    move->return_address = block->fall_through;
    bool known = step->taken && note->generation == tracker->generation;
    move->spot = known ? note->target : (struct sky_spot){0};
}

static int release_held(struct sky_feed *feed)
{
    if (!feed->holding)
        return 0;
    feed->holding = false;
    return sky_tracker_move(&feed->tracker, &feed->held);
}

static int run_into_next_function(struct sky_feed *feed, const struct sky_step *step)
{
    unsigned crossing = note_of(step->block)->crossing;
    if (crossing <= step->first || crossing >= step->first + step->count)
        return 0;
    SKY_TRY(reach(feed, step->position + crossing - step->first));
    struct sky_move move = {.kind = SKY_MOVE_JUMP,
                            .site = sky_block_address(step->block, crossing - 1),
                            .target = sky_block_address(step->block, crossing)};
    return sky_tracker_move(&feed->tracker, &move);
}

/* Any step of a block; run_plain_steps() is the short way through this for most of them. */
static int take_block(struct sky_feed *feed, const struct sky_step *step)
{
    struct sky_tracker *tracker = &feed->tracker;
    const struct sky_block *block = step->block;
    if (feed->between_segments) {
        SKY_TRY(release_held(feed));
        SKY_TRY(reach(feed, step->position));
        SKY_TRY(sky_tracker_arrive(tracker, sky_block_address(block, step->first)));
    }
    SKY_TRY(run_into_next_function(feed, step));
    tracker->last_pc = sky_block_address(block, step->first + step->count - 1);
    tracker->pc = step->next;
    feed->between_segments = step->ends_segment;
    SKY_TRY(reach(feed, step->position + step->count));

    unsigned leaves = note_of(step->block)->leaves;
    bool falls = (leaves & SKY_WATCH_NOT_TAKEN) && step->next == block->fall_through;
    if (step->taken ? !(leaves & SKY_WATCH_TAKEN) : !falls)
        return 0;
    if (step->branch == SKY_BRANCH_RESUME && step->ends_segment) {
        /* The event that follows says where this leads. */
        tracker->pc = tracker->last_pc;
        return 0;
    }
    describe_move(tracker, step, &feed->held);
    feed->holding = true;
    return step->ends_segment ? 0 : release_held(feed);
}

static int run_plain_steps(struct sky_feed *feed)
{
    struct sky_tracker *tracker = &feed->tracker;
    /* The last step of a batch may be an event, or the last of all. */
    const struct sky_step *step = feed->steps + feed->next, *last = feed->steps + feed->count - 1;
    for (; step < last; step++) {
        uint64_t position = step->position + step->count;
        if (SKY_UNLIKELY(!step->taken || step->ends_segment || position >= feed->edge ||
                         note_of(step->block)->crossing))
            break;
        struct sky_move move;
        describe_move(tracker, step, &move);
        tracker->position = position;
        SKY_TRY(sky_tracker_move(tracker, &move));
    }
    feed->next = (int)(step - feed->steps);
    return 0;
}

/* Brings the tracker to just before the event. */
static int approach_event(struct sky_feed *feed, const struct sky_step *step)
{
    if (step->event->kind == SKY_EVENT_TIME)
        feed->tracker.time = step->event->time;
    SKY_TRY(release_held(feed));
    return feed->sampled ? cross_edges(feed, feed->samples) : reach(feed, step->position);
}

static int take_event(struct sky_feed *feed, const struct sky_event *event)
{
    feed->between_segments = true;
    if (event->kind == SKY_EVENT_SAMPLE) {
        if (!feed->sampled)
            return 0;
        feed->samples++;
    }
    return sky_tracker_event(&feed->tracker, event);
}

static int read_batch(struct sky_feed *feed)
{
    struct sky_tracker *tracker = &feed->tracker;
    feed->next = 0;
    feed->count = sky_cursor_read(feed->cursor, feed->steps, SKY_FEED_BATCH);
    if (feed->count <= 0)
        return feed->count;
    struct sky_place place = sky_cursor_place(feed->cursor);
    if (feed->shows_progress && place.chunk != feed->chunk)
        sky_progress_step(sky_trace_chunk(tracker->routines->trace, place.chunk)->stored_size);
    feed->chunk = place.chunk;
    tracker->space = place.space;
    tracker->generation = place.generation;
    return feed->count;
}

static int finish(struct sky_feed *feed)
{
    SKY_TRY(release_held(feed));
    if (feed->sampled)
        SKY_TRY(cross_edges(feed, feed->samples));
    else
        SKY_TRY(reach(feed, feed->tracker.position));
    SKY_TRY(sky_tracker_close(&feed->tracker, true));
    feed->passed = true;
    return SKY_FEED_DONE;
}

int sky_feed_run(struct sky_feed *feed)
{
    while (!feed->passed || feed->to_the_end) {
        if (feed->next == feed->count) {
            int count = read_batch(feed);
            if (count <= 0)
                return count < 0 ? count : finish(feed);
        }
        if (!feed->between_segments)
            SKY_TRY(run_plain_steps(feed));
        const struct sky_step *step = &feed->steps[feed->next];
        if (step->event) {
            SKY_TRY(approach_event(feed, step));
            feed->event = step->event;
            feed->stopped = !feed->stopped && (feed->stop_at >> step->event->kind & 1);
            if (feed->stopped)
                return SKY_FEED_EVENT;
            SKY_TRY(take_event(feed, step->event));
        } else if (!feed->started) {
            feed->started = true;
            feed->start_pc = sky_block_address(step->block, step->first);
            SKY_TRY(reach(feed, step->position));
            return SKY_FEED_STARTING;
        } else {
            SKY_TRY(take_block(feed, step));
        }
        feed->next++;
    }
    return SKY_FEED_DONE;
}
