/* A priority queue of indices, least key first; ties go to the lesser index. Zeroed, it is empty.
 */
#pragma once

#include "base/vec.h"

struct sky_heap_item {
    uint64_t key;
    size_t index;
};

/* items[0] is the least. Free it with SKY_VEC_FREE. */
typedef SKY_VEC(struct sky_heap_item) sky_heap;

int sky_heap_push(sky_heap *heap, uint64_t key, size_t index);
/* The heap must not be empty. */
struct sky_heap_item sky_heap_pop(sky_heap *heap);
