/* The stacks of a process that are not running, by the stack pointer that each was left with. */
#pragma once

#include "base/map.h"
#include "stack/frame.h"

/* Stacks that never resume cannot be told from sleeping ones, so past this many frames in all, the
 * stacks that have been parked longest are forgotten. */
enum {
    SKY_MAX_PARKED_FRAMES = 1 << 23
};

struct sky_parked {
    struct sky_call_stack stack;
    uint64_t sp;
    bool displaced;               /* another has been parked at `sp`: it has moved, or is dead */
    struct sky_parked *neighbour; /* in its bucket */
    struct sky_parked *older, *newer;
};

/* A zeroed one is empty. */
struct sky_parking {
    struct sky_map by_bucket, by_context;
    struct sky_parked *oldest, *newest;
    size_t frames;
    bool used; /* a stack has been parked at some time */
};

/* Takes `stack` over and leaves it empty. One that was at `sp` is then known only by its context.
 */
int sky_parking_add(struct sky_parking *parking, struct sky_call_stack *stack, uint64_t sp);
/* Moves a parked stack into `stack`, which must be empty. */
void sky_parking_take(struct sky_parking *parking, struct sky_parked *parked,
                      struct sky_call_stack *stack);
/* The stack whose stack pointer is nearest to `sp`, from `below` under it to `above`; or NULL. */
struct sky_parked *sky_parking_near(const struct sky_parking *parking, uint64_t sp, uint64_t below,
                                    uint64_t above);
struct sky_parked *sky_parking_by_context(const struct sky_parking *parking, uint64_t context);
void sky_parking_free(struct sky_parking *parking);

static inline uint64_t sky_distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}
