/*
 * A load of the stack pointer may resume a parked stack, start a new one, cut the running one back
 * (longjmp, an exception), or mean nothing (the end of a variable-length array). The new value
 * names the candidates, and the next move decides: it must land where a candidate was waiting.
 */
#include "stack/frame_size.h"
#include "stack/frames.h"

enum {
    /* How far the stack pointer of a context can be from the one that its stack was left with:
     * above it by the frames that saved the context, below it by a few pushes. */
    SAVED_ABOVE = 16384,
    SAVED_BELOW = 128,
    /* Stacks are at least this far apart. */
    MIN_STACK_SIZE = 1024,
    MIN_FRAME_SIZE = 8,
    WORD_SIZE = 8
};

/* The depth to which the move unwinds `stack`, looking at `limit` frames; or -1. */
static long landing_depth(const struct sky_tracker *tracker, const struct sky_call_stack *stack,
                          const struct sky_move *move, size_t limit)
{
    long depth = sky_frames_find_return(stack, move->target, SKY_MIN(limit, SKY_SEARCH_DEPTH));
    if (depth >= 0 || move->spot.is_entry)
        return depth;
    long index =
        sky_frames_find_routine(tracker, stack, move->spot.routine, stack->frames.count, limit);
    return index < 0 ? -1 : index + 1;
}

/* The stack that the frame at `index` uses while it waits at `pc`, or -1. */
static long frame_size(struct sky_tracker *tracker, size_t index, uint64_t pc)
{
    const struct sky_frame *frame = &tracker->stack.frames.items[index];
    if (!frame->entry)
        return -1;
    const uint64_t *known = sky_map_find(&tracker->routines->frame_sizes, pc ^ frame->entry << 24);
    if (known)
        return (long)*known;
    long size = sky_frame_size(tracker->routines->trace, tracker->space, tracker->generation,
                               frame->entry, pc);
    /* The cache only saves time, so its failure does not matter. */
    (void)sky_map_put(&tracker->routines->frame_sizes, pc ^ frame->entry << 24, size);
    return size;
}

/*
 * In a recursion the landing function has several frames. Adds up frame sizes to find the one that
 * the new stack pointer belongs to; where a size is unknown, keeps the best so far.
 */
static size_t refine_depth(struct sky_tracker *tracker, const struct sky_move *move, size_t depth)
{
    const struct sky_switch *load = &tracker->load;
    const struct sky_call_stack *stack = &tracker->stack;
    if (load->new_sp <= load->old_sp || depth == 0 ||
        sky_frames_find_routine(tracker, stack, move->spot.routine, depth - 1,
                                (load->new_sp - load->old_sp) / MIN_FRAME_SIZE) < 0)
        return depth;
    uint64_t sp = load->old_sp, pc = load->pc, best = UINT64_MAX;
    for (size_t i = stack->frames.count; i-- > 0;) {
        if (i < depth && sky_routines_related(tracker->routines, stack->frames.items[i].routine,
                                              move->spot.routine)) {
            /* A tie goes to the outer frame: unwinders keep the landing address just below it. */
            if (sky_distance(sp, load->new_sp) > best)
                break;
            best = sky_distance(sp, load->new_sp);
            depth = i + 1;
        }
        long size = frame_size(tracker, i, pc);
        if (size < 0 || sp > load->new_sp)
            break;
        sp += size + WORD_SIZE;
        i = sky_frames_run_start(stack, i);
        pc = stack->frames.items[i].site;
    }
    return depth;
}

/* Parks the running stack, and runs `parked`, or else an empty one. */
static int exchange(struct sky_tracker *tracker, struct sky_parked *parked)
{
    struct sky_call_stack next = {0};
    SKY_TRY(sky_frames_hide(tracker));
    if (parked)
        sky_parking_take(tracker->parking, parked, &next);
    tracker->stack.clock += tracker->position;
    int result = sky_parking_add(tracker->parking, &tracker->stack, tracker->load.old_sp);
    SKY_VEC_FREE(&tracker->stack.frames);
    tracker->stack = next;
    tracker->stack.clock -= tracker->position;
    tracker->stack.context = tracker->load.context;
    tracker->origin = NULL;
    SKY_TRY(result);
    return sky_frames_show(tracker);
}

static struct sky_parked *nearer_than_running(const struct sky_tracker *tracker, uint64_t reach)
{
    const struct sky_switch *load = &tracker->load;
    uint64_t running = sky_distance(load->old_sp, load->new_sp);
    if (tracker->stack.home_sp)
        running = SKY_MIN(running, sky_distance(tracker->stack.home_sp, load->new_sp));
    struct sky_parked *parked =
        sky_parking_near(tracker->parking, load->new_sp, reach, SAVED_BELOW);
    return parked && sky_distance(parked->sp, load->new_sp) < running ? parked : NULL;
}

static int settle_call(struct sky_tracker *tracker)
{
    uint32_t switcher = sky_frames_top(tracker)->routine;
    if (tracker->routines->table.items[switcher].role == SKY_ROLE_DETACHES) {
        uint64_t pc = tracker->load.pc;
        tracker->load.context = 0;
        SKY_TRY(exchange(tracker, NULL));
        return sky_frames_push_root(tracker, pc);
    }
    /* The switcher goes on in its own frame on the other stack. Any other call on a different
     * stack continues the chain, and comes back. */
    struct sky_parked *parked = nearer_than_running(tracker, SAVED_BELOW);
    if (parked && SKY_VEC_LAST(&parked->stack.frames).routine == switcher)
        return exchange(tracker, parked);
    if (sky_distance(tracker->load.old_sp, tracker->load.new_sp) >= MIN_STACK_SIZE)
        tracker->stack.home_sp = tracker->load.old_sp;
    return 0;
}

static int resume(struct sky_tracker *tracker, struct sky_parked *parked,
                  const struct sky_move *move, long depth)
{
    SKY_TRY(exchange(tracker, parked));
    SKY_TRY(sky_frames_unwind(tracker, depth, true));
    if (depth == 0)
        SKY_TRY(sky_frames_push_root(tracker, move->target));
    return 1;
}

/* Returns 1 if the move resumes a parked stack. */
static int try_parked(struct sky_tracker *tracker, const struct sky_move *move)
{
    /* Go moves stacks, even to where another was: only the context tells which one this is.
     * Switchers that return do not move them, and may keep one stack's state where another's was.
     */
    struct sky_parked *parked = sky_parking_by_context(tracker->parking, tracker->load.context);
    long depth = parked && move->kind != SKY_MOVE_RETURN
                     ? sky_frames_find_return(&parked->stack, move->target, 1)
                     : -1;
    if (depth < 0 && (parked = nearer_than_running(tracker, SAVED_ABOVE)))
        depth = landing_depth(tracker, &parked->stack, move,
                              sky_distance(parked->sp, tracker->load.new_sp) / MIN_FRAME_SIZE + 4);
    return depth < 0 ? 0 : resume(tracker, parked, move, depth);
}

int sky_switch_settle(struct sky_tracker *tracker, struct sky_move *move)
{
    if (move->kind == SKY_MOVE_JUMP)
        return 0;
    tracker->load.pending = false;
    if (move->kind == SKY_MOVE_CALL)
        return settle_call(tracker);
    SKY_TRY(sky_frames_locate(tracker, move->target, &move->spot));
    int resumed = try_parked(tracker, move);
    if (resumed)
        return resumed;
    if (sky_distance(tracker->stack.home_sp, tracker->load.new_sp) <= SAVED_BELOW)
        tracker->stack.home_sp = 0;

    uint64_t distance = sky_distance(tracker->load.old_sp, tracker->load.new_sp);
    long depth = landing_depth(tracker, &tracker->stack, move, distance / MIN_FRAME_SIZE + 4);
    if (depth > 0) {
        SKY_TRY(sky_frames_unwind(tracker, refine_depth(tracker, move, depth), true));
        return 1;
    }
    /* The dynamic linker's resolver restores a realigned stack before it jumps on. */
    const struct sky_frame *top = sky_frames_top(tracker);
    if (distance < MIN_STACK_SIZE ||
        (top->kind != SKY_FRAME_ROOT && (top->flags & SKY_FRAME_PASSING)))
        return 0;
    SKY_TRY(resume(tracker, NULL, move, 0));
    tracker->stack.unsure = !move->spot.is_entry;
    return 1;
}
