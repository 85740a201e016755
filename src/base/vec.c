#include "base/vec.h"

#include <string.h>

int sky_vec_grow(void *items_field, size_t *capacity, size_t total, size_t item_size)
{
    size_t grown = SKY_MAX(total, *capacity + *capacity / 2 + 4);
    void *items;
    memcpy(&items, items_field, sizeof items);
    items = reallocarray(items, grown, item_size);
    if (!items)
        return sky_fail_nomem();
    memcpy(items_field, &items, sizeof items);
    *capacity = grown;
    return 0;
}

int sky_vec_extend(void *items_field, size_t *count, size_t *capacity, size_t total,
                   size_t item_size)
{
    if (total > *capacity)
        SKY_TRY(sky_vec_grow(items_field, capacity, total, item_size));
    char *items;
    memcpy(&items, items_field, sizeof items);
    memset(items + *count * item_size, 0, (total - *count) * item_size);
    *count = total;
    return 0;
}
