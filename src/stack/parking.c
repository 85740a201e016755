#include "stack/parking.h"

enum {
    BUCKET_SHIFT = 11,
    FRAMES_PER_RECORD = 8 /* what a stack costs beyond its frames */
};

static struct sky_parked *find(const struct sky_map *map, uint64_t key)
{
    const uint64_t *value = sky_map_find(map, key);
    return value ? (struct sky_parked *)(uintptr_t)*value : NULL;
}

static void leave_bucket(struct sky_parking *parking, struct sky_parked *parked)
{
    uint64_t bucket = parked->sp >> BUCKET_SHIFT;
    struct sky_parked *before = find(&parking->by_bucket, bucket);
    if (before != parked) {
        while (before->neighbour != parked)
            before = before->neighbour;
        before->neighbour = parked->neighbour;
    } else if (parked->neighbour) {
        *sky_map_find(&parking->by_bucket, bucket) = (uintptr_t)parked->neighbour;
    } else {
        sky_map_remove(&parking->by_bucket, bucket);
    }
}

void sky_parking_take(struct sky_parking *parking, struct sky_parked *parked,
                      struct sky_call_stack *stack)
{
    if (!parked->displaced)
        leave_bucket(parking, parked);
    if (sky_parking_by_context(parking, parked->stack.context) == parked)
        sky_map_remove(&parking->by_context, parked->stack.context);
    *(parked->older ? &parked->older->newer : &parking->oldest) = parked->newer;
    *(parked->newer ? &parked->newer->older : &parking->newest) = parked->older;
    parking->frames -= parked->stack.frames.count + FRAMES_PER_RECORD;
    *stack = parked->stack;
    free(parked);
}

static void forget(struct sky_parking *parking, struct sky_parked *parked)
{
    struct sky_call_stack stack;
    sky_parking_take(parking, parked, &stack);
    SKY_VEC_FREE(&stack.frames);
}

int sky_parking_add(struct sky_parking *parking, struct sky_call_stack *stack, uint64_t sp)
{
    struct sky_parked *earlier = sky_parking_near(parking, sp, 0, 0);
    if (earlier && sky_parking_by_context(parking, earlier->stack.context) == earlier) {
        leave_bucket(parking, earlier);
        earlier->displaced = true;
    } else if (earlier) {
        forget(parking, earlier);
    }
    earlier = sky_parking_by_context(parking, stack->context);
    if (earlier && earlier->displaced)
        forget(parking, earlier);
    while (parking->frames > SKY_MAX_PARKED_FRAMES)
        forget(parking, parking->oldest);

    struct sky_parked *parked = malloc(sizeof *parked);
    uint64_t *head = parked ? sky_map_at(&parking->by_bucket, sp >> BUCKET_SHIFT) : NULL;
    if (!head) {
        free(parked);
        return sky_fail_nomem();
    }
    *parked =
        (struct sky_parked){*stack, sp, false, (void *)(uintptr_t)*head, parking->newest, NULL};
    *head = (uintptr_t)parked;
    *(parking->newest ? &parking->newest->newer : &parking->oldest) = parked;
    parking->newest = parked;
    parking->used = true;
    parking->frames += stack->frames.count + FRAMES_PER_RECORD;
    *stack = (struct sky_call_stack){0};
    if (!parked->stack.context)
        return 0;
    return sky_map_put(&parking->by_context, parked->stack.context, (uintptr_t)parked);
}

struct sky_parked *sky_parking_near(const struct sky_parking *parking, uint64_t sp, uint64_t below,
                                    uint64_t above)
{
    uint64_t low = sp - SKY_MIN(sp, below);
    uint64_t high = sp + SKY_MIN(UINT64_MAX - sp, above);
    struct sky_parked *best = NULL;
    for (uint64_t bucket = low >> BUCKET_SHIFT; bucket <= high >> BUCKET_SHIFT; bucket++)
        for (struct sky_parked *it = find(&parking->by_bucket, bucket); it; it = it->neighbour)
            if (it->sp >= low && it->sp <= high &&
                (!best || sky_distance(it->sp, sp) < sky_distance(best->sp, sp)))
                best = it;
    return best;
}

struct sky_parked *sky_parking_by_context(const struct sky_parking *parking, uint64_t context)
{
    return find(&parking->by_context, context);
}

void sky_parking_free(struct sky_parking *parking)
{
    while (parking->oldest)
        forget(parking, parking->oldest);
    sky_map_free(&parking->by_bucket);
    sky_map_free(&parking->by_context);
    parking->used = false;
}
