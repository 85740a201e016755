#include "stack/frames.h"

#include "base/text.h"

int sky_frames_grow(struct sky_tracker *tracker)
{
    size_t depth = tracker->stack.frames.count;
    if (depth >= SKY_MAX_CALL_DEPTH)
        return sky_fail(
            SKY_ERR_LIMIT, "calls nest deeper than the limit of %s frames at instruction %s, in %s",
            sky_grouped(SKY_MAX_CALL_DEPTH).text, sky_grouped(tracker->position).text,
            sky_routine_function(tracker->routines, sky_frames_top(tracker)->routine)->name);
    return SKY_VEC_RESERVE(&tracker->stack.frames, depth + 1);
}

int sky_frames_unwind(struct sky_tracker *tracker, size_t depth, bool finished)
{
    for (; tracker->stack.frames.count > depth; tracker->stack.frames.count--)
        SKY_TRY(sky_frames_tell_leave(tracker, sky_frames_top(tracker), finished));
    return 0;
}

static int leave_all(struct sky_tracker *tracker, bool finished)
{
    for (size_t i = tracker->observer ? tracker->stack.frames.count : 0; i > 0; i--)
        SKY_TRY(sky_frames_tell_leave(tracker, &tracker->stack.frames.items[i - 1], finished));
    return 0;
}

int sky_frames_hide(struct sky_tracker *tracker)
{
    return leave_all(tracker, false);
}

int sky_frames_show(struct sky_tracker *tracker)
{
    for (size_t i = 0; tracker->observer && i < tracker->stack.frames.count; i++)
        SKY_TRY(sky_frames_tell_enter(tracker, &tracker->stack.frames.items[i], false));
    return 0;
}

int sky_frames_push_root(struct sky_tracker *tracker, uint64_t pc)
{
    struct sky_spot spot = {0};
    SKY_TRY(sky_frames_locate(tracker, pc, &spot));
    struct sky_entrance root = {.routine = spot.routine, .kind = SKY_FRAME_ROOT};
    if (spot.is_entry)
        root.entry = pc;
    else
        root.flags = SKY_FRAME_INHERITED;
    /* The dynamic linker jumps to the program, and is no caller of it. */
    if (!tracker->pc && !tracker->stack.unsure)
        root.flags |= SKY_FRAME_PASSING;
    return sky_frames_push(tracker, root);
}

long sky_frames_find_return(const struct sky_call_stack *stack, uint64_t address, size_t limit)
{
    for (size_t i = stack->frames.count; address && i > 0 && limit > 0; i--, limit--) {
        const struct sky_frame *frame = &stack->frames.items[i - 1];
        if (frame->kind == SKY_FRAME_BOUNDARY)
            break;
        if (frame->return_address == address)
            return (long)sky_frames_run_start(stack, i - 1);
    }
    return -1;
}

long sky_frames_find_routine(const struct sky_tracker *tracker, const struct sky_call_stack *stack,
                             uint32_t routine, size_t depth, size_t limit)
{
    for (; depth > 0 && limit > 0; depth--, limit--) {
        uint32_t candidate = stack->frames.items[depth - 1].routine;
        if (sky_routines_related(tracker->routines, candidate, routine))
            return (long)depth - 1;
        /* A program can jump out of a signal handler, but a kernel not into the program. */
        if (candidate == SKY_ROUTINE_SYSCALL || candidate == SKY_ROUTINE_INTERRUPT ||
            candidate == SKY_ROUTINE_FAULT)
            break;
    }
    return -1;
}

int sky_tracker_open(struct sky_tracker *tracker, const struct sky_stack_observer *observer)
{
    tracker->observer = observer;
    tracker->reported = tracker->position;
    return sky_frames_show(tracker);
}

int sky_tracker_close(struct sky_tracker *tracker, bool thread_ended)
{
    const struct sky_stack_observer *observer = tracker->observer;
    if (!observer)
        return 0;
    if (observer->end)
        SKY_TRY(observer->end(observer->context, tracker));
    SKY_TRY(leave_all(tracker, thread_ended));
    tracker->observer = NULL;
    return 0;
}

void sky_tracker_free(struct sky_tracker *tracker)
{
    SKY_VEC_FREE(&tracker->stack.frames);
    SKY_VEC_FREE(&tracker->chain);
}
