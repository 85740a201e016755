/*
 * Growable arrays. A zeroed one is empty. The macros evaluate `vec` more than once.
 *
 *     SKY_VEC(uint64_t) addresses = {0};
 *     SKY_TRY(SKY_VEC_PUSH(&addresses, pc));
 *     SKY_VEC_EACH(address, &addresses)
 *         use(*address);
 *     SKY_VEC_FREE(&addresses);
 */
#pragma once

#include <stdlib.h>

#include "base/error.h"

#define SKY_VEC(type)                                                                              \
    struct {                                                                                       \
        typeof(type) *items;                                                                       \
        size_t count, capacity;                                                                    \
    }

/* These three return 0, or SKY_ERR_NOMEM with the array unchanged. RESERVE takes a total. */
#define SKY_VEC_RESERVE(vec, total)                                                                \
    (SKY_LIKELY((total) <= (vec)->capacity)                                                        \
         ? 0                                                                                       \
         : sky_vec_grow(&(vec)->items, &(vec)->capacity, (total), sizeof *(vec)->items))
#define SKY_VEC_PUSH(vec, ...)                                                                     \
    (SKY_VEC_RESERVE(vec, (vec)->count + 1)                                                        \
         ? SKY_ERR_NOMEM                                                                           \
         : ((vec)->items[(vec)->count] = (__VA_ARGS__), (vec)->count++, 0))
/* Lengthens the array with zeroed items to at least `total`. */
#define SKY_VEC_EXTEND(vec, total)                                                                 \
    (SKY_LIKELY((total) <= (vec)->count)                                                           \
         ? 0                                                                                       \
         : sky_vec_extend(&(vec)->items, &(vec)->count, &(vec)->capacity, (total),                 \
                          sizeof *(vec)->items))

#define SKY_VEC_LAST(vec) ((vec)->items[(vec)->count - 1])
#define SKY_VEC_EACH(item, vec)                                                                    \
    for (typeof(*(vec)->items) *(item) = (vec)->items;                                             \
         (item) && (item) < (vec)->items + (vec)->count; (item)++)
#define SKY_VEC_SORT(vec, compare)                                                                 \
    ((vec)->count ? qsort((vec)->items, (vec)->count, sizeof *(vec)->items, compare) : (void)0)
#define SKY_VEC_FREE(vec)                                                                          \
    (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

int sky_vec_grow(void *items_field, size_t *capacity, size_t total, size_t item_size);
int sky_vec_extend(void *items_field, size_t *count, size_t *capacity, size_t total,
                   size_t item_size);
