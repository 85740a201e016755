#include "sources/perf/maps.h"

#include <string.h>

static sky_perf_ranges *ranges_of(const struct sky_perf_maps *maps, uint32_t pid)
{
    const uint64_t *index = sky_map_find(&maps->index_by_pid, pid);

    return index ? &maps->processes.items[*index - 1] : NULL;
}

static int add_process(struct sky_perf_maps *maps, uint32_t pid)
{
    if (maps->range_count > SKY_PERF_MAX_RANGES)
        return sky_fail(SKY_ERR_LIMIT, "more than %d mappings are live", SKY_PERF_MAX_RANGES);
    if (ranges_of(maps, pid))
        return 0;
    SKY_TRY(SKY_VEC_EXTEND(&maps->processes, maps->processes.count + 1));
    return sky_map_put(&maps->index_by_pid, pid, maps->processes.count);
}

static uint64_t end_of(const struct sky_perf_range *range)
{
    return range->address + range->size;
}

/* Ranges are sorted and do not overlap. */
static size_t first_ending_after(const sky_perf_ranges *ranges, uint64_t address)
{
    size_t low = 0;
    size_t high = ranges->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (end_of(&ranges->items[middle]) > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static struct sky_perf_range part_of(const struct sky_perf_range *range, uint64_t from, uint64_t to)
{
    return (struct sky_perf_range){from, to - from, range->offset + (from - range->address),
                                   range->tag};
}

int sky_perf_maps_add(struct sky_perf_maps *maps, uint32_t pid, struct sky_perf_range range)
{
    range.size = SKY_MIN(range.size, UINT64_MAX - range.address);
    if (range.size == 0)
        return 0;
    SKY_TRY(add_process(maps, pid));

    sky_perf_ranges *ranges = ranges_of(maps, pid);

    SKY_TRY(SKY_VEC_RESERVE(ranges, ranges->count + 2));

    struct sky_perf_range *items = ranges->items;
    size_t first = first_ending_after(ranges, range.address);
    size_t past = first;
    struct sky_perf_range pieces[3];
    size_t count = 0;

    while (past < ranges->count && items[past].address < end_of(&range))
        past++;
    if (first < past && items[first].address < range.address)
        pieces[count++] = part_of(&items[first], items[first].address, range.address);
    pieces[count++] = range;
    if (first < past && end_of(&items[past - 1]) > end_of(&range))
        pieces[count++] = part_of(&items[past - 1], end_of(&range), end_of(&items[past - 1]));
    memmove(items + first + count, items + past, (ranges->count - past) * sizeof *items);
    memcpy(items + first, pieces, count * sizeof *items);
    ranges->count += count - (past - first);
    maps->range_count += count - (past - first);
    return 0;
}

int sky_perf_maps_fork(struct sky_perf_maps *maps, uint32_t parent, uint32_t child)
{
    sky_perf_maps_clear(maps, child);
    SKY_TRY(add_process(maps, child));

    const sky_perf_ranges *from = ranges_of(maps, parent);
    sky_perf_ranges *to = ranges_of(maps, child);

    if (!from || from->count == 0)
        return 0;
    SKY_TRY(SKY_VEC_EXTEND(to, from->count));
    memcpy(to->items, from->items, from->count * sizeof *from->items);
    maps->range_count += from->count;
    return 0;
}

void sky_perf_maps_clear(struct sky_perf_maps *maps, uint32_t pid)
{
    sky_perf_ranges *ranges = ranges_of(maps, pid);

    if (ranges) {
        maps->range_count -= ranges->count;
        SKY_VEC_FREE(ranges);
    }
}

const struct sky_perf_range *sky_perf_maps_find(const struct sky_perf_maps *maps, uint32_t pid,
                                                uint64_t address)
{
    const sky_perf_ranges *ranges = ranges_of(maps, pid);
    size_t index = ranges ? first_ending_after(ranges, address) : 0;

    if (!ranges || index == ranges->count || ranges->items[index].address > address)
        return NULL;
    return &ranges->items[index];
}

void sky_perf_maps_free(struct sky_perf_maps *maps)
{
    SKY_VEC_EACH(ranges, &maps->processes)
        SKY_VEC_FREE(ranges);
    SKY_VEC_FREE(&maps->processes);
    sky_map_free(&maps->index_by_pid);
}
