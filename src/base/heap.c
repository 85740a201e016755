#include "base/heap.h"

static bool heap_before(struct sky_heap_item a, struct sky_heap_item b)
{
    return a.key != b.key ? a.key < b.key : a.index < b.index;
}

int sky_heap_push(sky_heap *heap, uint64_t key, size_t index)
{
    struct sky_heap_item item = {key, index};
    SKY_TRY(SKY_VEC_PUSH(heap, item));
    size_t at = heap->count - 1;
    for (; at && heap_before(item, heap->items[(at - 1) / 2]); at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = item;
    return 0;
}

struct sky_heap_item sky_heap_pop(sky_heap *heap)
{
    struct sky_heap_item least = heap->items[0], last = heap->items[--heap->count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        child += child + 1 < heap->count && heap_before(heap->items[child + 1], heap->items[child]);
        if (!heap_before(heap->items[child], last))
            break;
        heap->items[at] = heap->items[child];
    }
    heap->items[at] = last;
    return least;
}
