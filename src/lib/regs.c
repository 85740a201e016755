#include <skytrace/regs.h>

#include "lib/frames.h"

struct climb {
    unsigned remaining;
    struct frame reached;
};

static bool regs_climb(const struct frame *frame, void *context)
{
    struct climb *climb = context;

    climb->reached = *frame;
    return --climb->remaining > 0;
}

int sky_regs_unwind(struct sky_regs *regs, unsigned skip)
{
    struct climb climb = {.remaining = skip};

    if (skip == 0)
        return 0;
    frames_visit_above(regs, regs_climb, &climb);
    if (climb.remaining > 0)
        return -1;
    regs->pc = climb.reached.call;
    regs->next_pc = climb.reached.after_call;
    regs->sp = climb.reached.sp;
    regs->fp = climb.reached.fp;
    return 0;
}

struct collection {
    uint64_t *chain;
    size_t depth;
    size_t capacity;
};

static bool regs_collect(const struct frame *frame, void *context)
{
    struct collection *collection = context;

    collection->chain[collection->depth++] = frame->return_address;
    return collection->depth < collection->capacity;
}

size_t sky_call_chain(const struct sky_regs *regs, uint64_t *chain, size_t capacity)
{
    struct collection collection = {.chain = chain, .depth = 1, .capacity = capacity};

    if (capacity == 0)
        return 0;
    chain[0] = regs->pc;
    if (capacity > 1)
        frames_visit_above(regs, regs_collect, &collection);
    return collection.depth;
}
