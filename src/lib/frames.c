#include "lib/frames.h"

#if defined(__sparc__)

/*
 * The newest frames exist only in register windows. `flushw` writes every window but the current
 * one to the save area that its %sp points at, 2047 bytes short of the real address; after that,
 * all frames look alike.
 */
enum {
    STACK_BIAS = 2047
};

struct saved_window {
    uint64_t locals[8];
    uint64_t arguments[6];
    uint64_t fp;   /* %i6: the caller's %sp */
    uint64_t call; /* %i7: the caller's call instruction */
};

static const struct saved_window *window_at(uint64_t sp)
{
    return (const struct saved_window *)(sp + STACK_BIAS);
}

void frames_visit_above(const struct sky_regs *regs, frame_visitor *visit, void *context)
{
    uint64_t sp;

    __asm__ volatile("flushw\n mov %%fp, %0" : "=r"(sp) : : "memory");
    /* Find the snapshot's window by its %fp: alloca may have moved its %sp and save area since. */
    while (sp != 0 && window_at(sp)->fp != regs->fp)
        sp = window_at(sp)->fp;
    /* The entry point clears its %fp, which ends the chain. */
    for (; sp != 0 && window_at(sp)->fp != 0; sp = window_at(sp)->fp) {
        const struct saved_window *window = window_at(sp);
        struct frame caller = {.call = window->call,
                               .after_call = window->call + 4,
                               .return_address = window->call + 8,
                               .sp = window->fp,
                               .fp = window_at(window->fp)->fp};

        if (!visit(&caller, context))
            return;
    }
}

#elif defined(__powerpc64__)

/* Every frame starts with this; a callee stores its return address in its caller's. */
struct frame_header {
    uint64_t back_chain;
    uint64_t condition_register;
    uint64_t link_register;
};

void frames_visit_above(const struct sky_regs *regs, frame_visitor *visit, void *context)
{
    const struct frame_header *header = (const struct frame_header *)regs->fp;

    /* The entry point leaves by a jump, so the frame whose back chain is 0 has no call. */
    for (; header && header->back_chain; header = (const struct frame_header *)header->back_chain) {
        struct frame caller = {.call = header->link_register - 4,
                               .after_call = header->link_register,
                               .return_address = header->link_register,
                               .sp = (uint64_t)header,
                               .fp = header->back_chain};

        if (!visit(&caller, context))
            return;
    }
}

#else

#include <unwind.h>

#ifdef __x86_64__
enum {
    DWARF_FRAME_POINTER = 6,
    CALL_BEFORE_RETURN = 1
};
#else
enum {
    DWARF_FRAME_POINTER = 29,
    CALL_BEFORE_RETURN = 4
};
#endif

/* The unwinder can only start here and now, so the walk first has to find the snapshot's frame. */
struct search {
    const struct sky_regs *regs;
    uint64_t function; /* where the snapshot's function starts */
    bool previous_matches;
    bool found;
    frame_visitor *visit;
    void *context;
};

static _Unwind_Reason_Code frames_step(struct _Unwind_Context *unwinder, void *argument)
{
    struct search *search = argument;
    uint64_t resume = _Unwind_GetIP(unwinder);
    uint64_t sp = _Unwind_GetCFA(unwinder);

    if (resume == 0)
        return _URC_END_OF_STACK;
    if (!search->found) {
        /* A function's sp varies between its calls, but its caller's always lies above. */
        search->found = search->previous_matches && sp > search->regs->sp;
        search->previous_matches =
            sp == search->regs->sp || _Unwind_GetRegionStart(unwinder) == search->function;
        if (!search->found)
            return _URC_NO_REASON;
    }

    struct frame caller = {.call = resume - CALL_BEFORE_RETURN,
                           .after_call = resume,
                           .return_address = resume,
                           .sp = sp,
                           .fp = _Unwind_GetGR(unwinder, DWARF_FRAME_POINTER)};

    return search->visit(&caller, search->context) ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void frames_visit_above(const struct sky_regs *regs, frame_visitor *visit, void *context)
{
    /* The look-up takes a return address, and steps back from it. */
    void *function = _Unwind_FindEnclosingFunction((void *)(regs->pc + 1));
    struct search search = {
        .regs = regs, .function = (uint64_t)function, .visit = visit, .context = context};

    _Unwind_Backtrace(frames_step, &search);
}

#endif
