#include "base/map.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

/* The slot depends on the capacity, or copying one map into another would cluster the keys. */
static size_t map_home(const struct sky_map *map, uint64_t key)
{
    uint64_t mixed = (key + map->capacity) * 0x9e3779b97f4a7c15U;
    return ((mixed ^ mixed >> 32) * 0xbf58476d1ce4e5b9U >> 32) & (map->capacity - 1);
}

/* The slot that holds `key`, or the free one where it belongs. */
static struct sky_map_entry *map_probe(const struct sky_map *map, uint64_t key)
{
    if (!key)
        return &map->slots[map->capacity];
    size_t index = map_home(map, key);
    while (map->slots[index].key && map->slots[index].key != key)
        index = (index + 1) & (map->capacity - 1);
    return &map->slots[index];
}

static bool map_used(const struct sky_map *map, const struct sky_map_entry *slot)
{
    return slot == &map->slots[map->capacity] ? map->has_zero : slot->key != 0;
}

static int map_grow(struct sky_map *map)
{
    struct sky_map grown = *map;
    grown.capacity = map->capacity ? map->capacity * 2 : 8;
    grown.slots = calloc(grown.capacity + 1, sizeof *grown.slots);
    if (!grown.slots)
        return sky_fail_nomem();
    SKY_MAP_EACH(entry, map)
        *map_probe(&grown, entry->key) = *entry;
    free(map->slots);
    *map = grown;
    return 0;
}

uint64_t *sky_map_find(const struct sky_map *map, uint64_t key)
{
    if (!map->count)
        return NULL;
    struct sky_map_entry *slot = map_probe(map, key);
    return map_used(map, slot) ? &slot->value : NULL;
}

uint64_t *sky_map_at(struct sky_map *map, uint64_t key)
{
    if (map->count >= map->capacity / 8 * 5 && map_grow(map) < 0)
        return NULL;
    struct sky_map_entry *slot = map_probe(map, key);
    if (!map_used(map, slot)) {
        *slot = (struct sky_map_entry){.key = key};
        map->has_zero |= !key;
        map->count++;
    }
    return &slot->value;
}

int sky_map_put(struct sky_map *map, uint64_t key, uint64_t value)
{
    uint64_t *slot = sky_map_at(map, key);
    if (!slot)
        return SKY_ERR_NOMEM;
    *slot = value;
    return 0;
}

int sky_map_add(struct sky_map *map, uint64_t key, uint64_t amount)
{
    uint64_t *slot = sky_map_at(map, key);
    if (!slot)
        return SKY_ERR_NOMEM;
    *slot += amount;
    return 0;
}

void sky_map_remove(struct sky_map *map, uint64_t key)
{
    if (!sky_map_find(map, key))
        return;
    map->count--;
    if (!key) {
        map->has_zero = false;
        return;
    }
    /* Pull later entries of the run into the hole, unless that would put them before their home. */
    size_t mask = map->capacity - 1;
    size_t hole = map_probe(map, key) - map->slots;
    for (size_t next = (hole + 1) & mask; map->slots[next].key; next = (next + 1) & mask) {
        if (((next - map_home(map, map->slots[next].key)) & mask) >= ((next - hole) & mask)) {
            map->slots[hole] = map->slots[next];
            hole = next;
        }
    }
    map->slots[hole].key = 0;
}

void sky_map_clear(struct sky_map *map)
{
    if (map->count)
        memset(map->slots, 0, map->capacity * sizeof *map->slots);
    map->count = 0;
    map->has_zero = false;
}

void sky_map_free(struct sky_map *map)
{
    free(map->slots);
    *map = (struct sky_map){0};
}

struct sky_map_entry *sky_map_next(const struct sky_map *map, const struct sky_map_entry *entry)
{
    if (!map->count)
        return NULL;
    for (size_t index = entry ? entry - map->slots + 1 : 0; index <= map->capacity; index++)
        if (map_used(map, &map->slots[index]))
            return &map->slots[index];
    return NULL;
}
