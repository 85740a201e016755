#include "stack/origin.h"

#include "stack/feed.h"

/* Adds the callers in `event` that lie beyond the tracked frames; false if the two disagree. */
static int add_outer_frames(const struct sky_call_stack *stack, const struct sky_event *event,
                            sky_addresses *chain)
{
    uint32_t used = 0;
    for (size_t i = stack->frames.count; i-- > 0;) {
        const struct sky_frame *frame = &stack->frames.items[i];
        if (frame->kind == SKY_FRAME_BOUNDARY)
            return false;
        if (frame->kind != SKY_FRAME_CALL)
            continue;
        if (used == event->chain_size || event->chain[used++] != frame->return_address)
            return false;
    }
    for (; used < event->chain_size; used++)
        SKY_TRY(SKY_VEC_PUSH(chain, event->chain[used]));
    return true;
}

static int follow(struct sky_feed *feed, sky_addresses *chain)
{
    for (;;) {
        int stop = sky_feed_run(feed);
        if (stop <= SKY_FEED_DONE || !feed->tracker.origin)
            return SKY_MIN(stop, 0);
        if (stop != SKY_FEED_EVENT)
            continue;
        if (feed->event->kind == SKY_EVENT_CALL_CHAIN)
            return add_outer_frames(&feed->tracker.stack, feed->event, chain);
        if (feed->started)
            return 0;
    }
}

int sky_origin_find(struct sky_scanner *scanner, uint32_t thread, sky_addresses *chain)
{
    struct sky_parking parking = {0};
    struct sky_feed feed = {.stop_at = 1 << SKY_EVENT_CALL_CHAIN | 1 << SKY_EVENT_GAP |
                                       1 << SKY_EVENT_EXEC};
    sky_feed_start(&feed, scanner, &parking, thread);
    feed.tracker.origin = chain;
    int result = follow(&feed, chain);
    sky_feed_free(&feed);
    sky_parking_free(&parking);
    return result;
}
