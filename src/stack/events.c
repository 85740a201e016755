#include "stack/frames.h"

/* The frame for level `level` of a known chain, counted from the outermost. */
static int chain_frame(struct sky_tracker *tracker, const uint64_t *chain, size_t size,
                       size_t level, struct sky_entrance *how)
{
    /* A return address may lie just past the end of its function. */
    uint64_t inside = level < size ? chain[size - 1 - level] - 1 : tracker->pc;
    struct sky_spot spot = {0};
    SKY_TRY(sky_frames_locate(tracker, inside, &spot));
    *how = (struct sky_entrance){
        .routine = spot.routine, .kind = SKY_FRAME_ROOT, .flags = SKY_FRAME_INHERITED};
    if (level > 0) {
        how->kind = SKY_FRAME_CALL;
        how->return_address = chain[size - level];
        how->site = how->return_address - 1;
    }
    if (spot.is_entry && level == size)
        how->entry = inside;
    return 0;
}

/* Makes the stack that of a sample: `pc` under `chain`. The frames that agree with it stay. */
static int adopt_chain(struct sky_tracker *tracker, const uint64_t *chain, size_t size)
{
    for (size_t level = 0; level <= size; level++) {
        struct sky_entrance how;
        SKY_TRY(chain_frame(tracker, chain, size, level, &how));
        if (level < tracker->stack.frames.count) {
            const struct sky_frame *frame = &tracker->stack.frames.items[level];
            if (frame->routine == how.routine && frame->return_address == how.return_address)
                continue;
            SKY_TRY(sky_frames_unwind(tracker, level, false));
        }
        SKY_TRY(sky_frames_push(tracker, how));
    }
    return sky_frames_unwind(tracker, size + 1, false);
}

static int start_from_chain(struct sky_tracker *tracker)
{
    tracker->has_chain = false;
    tracker->arrival = SKY_ARRIVE_ONWARD;
    SKY_TRY(adopt_chain(tracker, tracker->chain.items, tracker->chain.count));
    /* A region that starts at a function's entry holds the whole of that call. */
    struct sky_frame *top = sky_frames_top(tracker);
    if (top->entry != tracker->pc || top->position != tracker->position)
        return 0;
    struct sky_entrance how = {top->site,    top->entry, top->return_address,
                               top->routine, top->kind,  0};
    SKY_TRY(sky_frames_unwind(tracker, tracker->stack.frames.count - 1, false));
    return sky_frames_push(tracker, how);
}

/* A handler may send the thread elsewhere; Go preempts by making it seem to have called. */
static int resume_at(struct sky_tracker *tracker, uint64_t interrupted, uint64_t pc)
{
    struct sky_move move = {SKY_MOVE_INDIRECT_JUMP, interrupted, pc, interrupted, {0}};
    SKY_TRY(sky_frames_locate(tracker, pc, &move.spot));
    if (move.spot.is_entry && tracker->arrival == SKY_ARRIVE_RESUMED &&
        pc != sky_frames_top(tracker)->return_address)
        move.kind = SKY_MOVE_CALL;
    return sky_tracker_move(tracker, &move);
}

int sky_tracker_arrive(struct sky_tracker *tracker, uint64_t pc)
{
    uint64_t from = tracker->pc;
    if (tracker->has_chain) {
        tracker->pc = pc;
        return start_from_chain(tracker);
    }
    if (tracker->stack.frames.count == 0 || tracker->arrival == SKY_ARRIVE_IN_HANDLER)
        SKY_TRY(sky_frames_push_root(tracker, pc));
    else if (pc != from)
        SKY_TRY(resume_at(tracker, from, pc));
    tracker->pc = pc;
    tracker->arrival = SKY_ARRIVE_ONWARD;
    return 0;
}

int sky_tracker_inherit(struct sky_tracker *tracker, const struct sky_frame *frames, size_t count,
                        uint64_t pc)
{
    uint32_t generation = tracker->generation;
    for (const struct sky_frame *frame = frames; frame < frames + count; frame++) {
        tracker->generation = frame->generation;
        SKY_TRY(sky_frames_push(
            tracker,
            (struct sky_entrance){frame->site, frame->entry, frame->return_address, frame->routine,
                                  frame->kind, frame->flags | SKY_FRAME_INHERITED}));
    }
    tracker->generation = generation;
    tracker->pc = pc;
    return 0;
}

static int enter_handler(struct sky_tracker *tracker, enum sky_pseudo_routine boundary)
{
    tracker->arrival = SKY_ARRIVE_IN_HANDLER;
    tracker->interrupted_load = tracker->load;
    tracker->load.pending = false;
    return sky_frames_push(tracker, (struct sky_entrance){.site = tracker->pc,
                                                          .routine = boundary,
                                                          .kind = SKY_FRAME_BOUNDARY});
}

static int leave_handler(struct sky_tracker *tracker, bool of_signal)
{
    size_t depth = tracker->stack.frames.count;
    for (; depth > 0; depth--) {
        const struct sky_frame *frame = &tracker->stack.frames.items[depth - 1];
        if (frame->kind == SKY_FRAME_BOUNDARY &&
            (frame->routine == SKY_ROUTINE_SIGNAL) == of_signal)
            break;
    }
    if (depth == 0) {
        /* It was entered before the flow began. */
        tracker->stack.unsure = true;
        tracker->origin = NULL;
        return sky_frames_unwind(tracker, 0, true);
    }
    tracker->pc = tracker->stack.frames.items[depth - 1].site;
    SKY_TRY(sky_frames_unwind(tracker, depth - 1, true));
    /* Two signals at once: the handler of the first has yet to start. */
    bool waiting = depth > 1 && sky_frames_top(tracker)->kind == SKY_FRAME_BOUNDARY;
    tracker->arrival = waiting ? SKY_ARRIVE_IN_HANDLER : SKY_ARRIVE_RESUMED;
    tracker->load = tracker->interrupted_load;
    tracker->interrupted_load.pending = false;
    return 0;
}

static int start_afresh(struct sky_tracker *tracker, bool after_exec)
{
    tracker->pc = 0;
    tracker->load.pending = tracker->has_chain = false;
    tracker->stack.unsure = !after_exec;
    return sky_frames_unwind(tracker, 0, after_exec);
}

int sky_tracker_expect_chain(struct sky_tracker *tracker, const uint64_t *chain, size_t size,
                             bool whole)
{
    tracker->chain.count = 0;
    for (size_t i = 0; i < size; i++)
        SKY_TRY(SKY_VEC_PUSH(&tracker->chain, chain[i]));
    tracker->has_chain = true;
    tracker->stack.unsure = !whole;
    return 0;
}

/* What has been tracked from the start is better than any unwinder's chain. */
static int note_chain(struct sky_tracker *tracker, const struct sky_event *event)
{
    size_t depth = tracker->stack.frames.count;
    size_t callers = 0;
    for (size_t i = 0; i < depth; i++)
        callers += tracker->stack.frames.items[i].kind == SKY_FRAME_CALL;
    if (depth && (!tracker->stack.unsure || callers > event->chain_size))
        return 0;
    SKY_TRY(sky_tracker_expect_chain(tracker, event->chain, event->chain_size, true));
    return depth && tracker->pc ? start_from_chain(tracker) : 0;
}

static void note_switch(struct sky_tracker *tracker, const struct sky_event *event)
{
    struct sky_switch *load = &tracker->load;
    if (!load->pending) {
        load->old_sp = event->stack.old_sp;
        load->pc = tracker->last_pc;
    }
    load->new_sp = event->stack.new_sp;
    load->context = event->stack.context;
    load->pending = true;
}

static enum sky_pseudo_routine boundary_of(const struct sky_event *event)
{
    if (event->interrupt.cause == SKY_INTERRUPT_SYSCALL)
        return SKY_ROUTINE_SYSCALL;
    return event->interrupt.cause == SKY_INTERRUPT_FAULT ? SKY_ROUTINE_FAULT
                                                         : SKY_ROUTINE_INTERRUPT;
}

static int note_sample(struct sky_tracker *tracker, const struct sky_event *event)
{
    tracker->pc = tracker->last_pc = event->sample.pc;
    SKY_TRY(adopt_chain(tracker, event->chain, event->chain_size));
    tracker->position += tracker->weighs_samples ? SKY_MAX(event->sample.weight, 1) : 1;
    return 0;
}

int sky_tracker_event(struct sky_tracker *tracker, const struct sky_event *event)
{
    const struct sky_stack_observer *observer = tracker->observer;
    if (event->time)
        tracker->time = event->time;
    if (observer && observer->event)
        SKY_TRY(observer->event(observer->context, tracker, event));
    switch (event->kind) {
    case SKY_EVENT_SIGNAL:
        return enter_handler(tracker, SKY_ROUTINE_SIGNAL);
    case SKY_EVENT_INTERRUPT:
        return enter_handler(tracker, boundary_of(event));
    case SKY_EVENT_SIGNAL_RETURN:
    case SKY_EVENT_INTERRUPT_RETURN:
        return leave_handler(tracker, event->kind == SKY_EVENT_SIGNAL_RETURN);
    case SKY_EVENT_EXEC:
        return start_afresh(tracker, true);
    case SKY_EVENT_GAP:
        /* After the first the flow lands somewhere; after the others nothing follows. */
        if (event->gap.reason == SKY_GAP_MISSING_CODE || event->gap.reason == SKY_GAP_KILLED ||
            event->gap.reason == SKY_GAP_UNTRACEABLE)
            return 0;
        return start_afresh(tracker, false);
    case SKY_EVENT_CALL_CHAIN:
        return note_chain(tracker, event);
    case SKY_EVENT_STACK_SWITCH:
        note_switch(tracker, event);
        return 0;
    case SKY_EVENT_SAMPLE:
        return note_sample(tracker, event);
    default:
        return 0;
    }
}
