/* A hash map from 64-bit keys to 64-bit values. A zeroed one is empty. */
#pragma once

#include "base/util.h"

struct sky_map_entry {
    uint64_t key, value;
};

struct sky_map {
    /* Key 0 marks a free slot, so its own entry lies past the others, at index `capacity`. */
    struct sky_map_entry *slots;
    size_t capacity, count;
    bool has_zero;
};

/* The value of `key`, or NULL. Pointers to values last until the map next changes. */
uint64_t *sky_map_find(const struct sky_map *map, uint64_t key);
/* The value of `key`, which starts at 0 if the key is new. NULL when out of memory. */
uint64_t *sky_map_at(struct sky_map *map, uint64_t key);
/* These two return 0 or SKY_ERR_NOMEM. */
int sky_map_put(struct sky_map *map, uint64_t key, uint64_t value);
int sky_map_add(struct sky_map *map, uint64_t key, uint64_t amount);
void sky_map_remove(struct sky_map *map, uint64_t key);
void sky_map_clear(struct sky_map *map);
void sky_map_free(struct sky_map *map);

/* The entry after `entry` (NULL for the first) in no particular order, or NULL at the end. */
struct sky_map_entry *sky_map_next(const struct sky_map *map, const struct sky_map_entry *entry);
#define SKY_MAP_EACH(entry, map)                                                                   \
    for (struct sky_map_entry * (entry) = sky_map_next(map, NULL); (entry);                        \
         (entry) = sky_map_next(map, entry))

/* Joins two 32-bit numbers into one key. */
static inline uint64_t sky_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}
