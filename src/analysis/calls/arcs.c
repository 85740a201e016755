#include "analysis/calls/arcs.h"

#include "stack/walk.h"

struct arc_key {
    uint64_t site;
    uint32_t caller, callee;
};

struct counter {
    sky_arcs *arcs;
    const struct sky_query *query;
    struct sky_intern keys;
    uint32_t recent[1 << 12]; /* arcs, by a hash of their keys */
};

static int find_arc(struct counter *counter, const struct sky_tracker *tracker,
                    const struct sky_frame *frame, const struct sky_frame *caller)
{
    struct arc_key key = {frame->site, caller->routine, frame->routine};
    uint32_t *recent =
        &counter->recent[(key.site * 5 + key.callee) % SKY_COUNT_OF(counter->recent)];
    if (*recent < counter->arcs->count &&
        memcmp(sky_intern_text(&counter->keys, *recent), &key, sizeof key) == 0)
        return (int)*recent;
    int id = sky_intern(&counter->keys, &key, sizeof key);
    SKY_TRY(id);
    if ((size_t)id == counter->arcs->count) {
        struct sky_arc arc = {.site.function = sky_routine_function(tracker->routines, key.caller),
                              .callee = sky_routine_function(tracker->routines, key.callee)};
        if (caller->kind != SKY_FRAME_BOUNDARY)
            SKY_TRY(sky_symbols_locate(counter->query->symbols, tracker->space, frame->generation,
                                       frame->site, &arc.site));
        SKY_TRY(SKY_VEC_PUSH(counter->arcs, arc));
    }
    return (int)(*recent = id);
}

static int enter(void *context, struct sky_tracker *tracker, struct sky_frame *frame,
                 const struct sky_frame *caller, bool called)
{
    struct counter *counter = context;
    frame->user = SKY_NONE;
    if (!caller)
        return 0;
    int id = find_arc(counter, tracker, frame, caller);
    SKY_TRY(id);
    frame->user = id;
    counter->arcs->items[id].calls += called;
    counter->arcs->items[id].total -= tracker->position;
    return 0;
}

static int leave(void *context, struct sky_tracker *tracker, const struct sky_frame *frame,
                 bool finished)
{
    (void)finished;
    if (frame->user != SKY_NONE)
        ((struct counter *)context)->arcs->items[frame->user].total += tracker->position;
    return 0;
}

static int compare_arcs(const void *left, const void *right)
{
    const struct sky_arc *a = left, *b = right;
    int order = sky_function_compare(a->site.function, b->site.function);
    order = order ? order : SKY_COMPARE(a->site.link_address, b->site.link_address);
    return order ? order : sky_function_compare(a->callee, b->callee);
}

/* Processes map a module at different addresses, which gives one site several arcs. */
static void join_and_filter(sky_arcs *arcs, const struct sky_query *query)
{
    size_t kept = 0;
    SKY_VEC_SORT(arcs, compare_arcs);
    SKY_VEC_EACH(arc, arcs) {
        if (kept && compare_arcs(arc, &arcs->items[kept - 1]) == 0) {
            arcs->items[kept - 1].calls += arc->calls;
            arcs->items[kept - 1].total += arc->total;
        } else if (sky_query_has_function(query, arc->site.function)) {
            arcs->items[kept++] = *arc;
        }
    }
    arcs->count = kept;
}

int sky_arcs_count(sky_arcs *arcs, const struct sky_query *query)
{
    struct counter counter = {arcs, query, .recent = {0}};
    struct sky_stack_observer observer = {&counter, .enter = enter, .leave = leave};
    struct sky_stack_walk walk = {0};
    int result = sky_stack_walk(&walk, query, &observer);
    sky_routines_free(&walk.routines);
    sky_intern_free(&counter.keys);
    join_and_filter(arcs, query);
    return result < 0 ? result : walk.weighted;
}
