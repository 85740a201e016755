/* Turns the target streams into a list of nodes, so that raw and packed chunks walk alike. */
#include "flow/walk.h"

/* Returns the node of an id on its first use, or 0 if there is none. */
static int targets_resolve(struct sky_graph *graph, uint32_t id)
{
    uint64_t address;
    if (id >= graph->target_count || !sky_code_target(graph->code, id, &address))
        return 0;
    int node = sky_graph_node(graph, address);
    if (node > 0)
        graph->target_nodes[id] = node;
    return node;
}

/* Goes two bytes at a time, without a branch on the length of an id: in large programs both
 * lengths are common. The first half of a long id looks up a dummy, which the second overwrites. */
int sky_targets_of_segment(struct sky_walk *walk, struct sky_bytes ids)
{
    SKY_TRY(SKY_VEC_RESERVE(&walk->targets, ids.size / 2 + 1));
    const uint32_t *nodes = walk->graph->target_nodes, count = walk->graph->target_count;
    const uint8_t *at = ids.data, *end = at + (ids.size & ~(size_t)1);
    uint32_t *out = walk->targets.items, high = 0, was_first_half = 0;
    for (; at < end; at += 2) {
        uint32_t bits = (at[0] & 0x7fU) << 7 | (at[1] & 0x7fU);
        uint32_t is_first_half = (bits >= SKY_SHORT_TARGETS) & ~was_first_half,
                 mask = 0 - is_first_half;
        uint32_t id = SKY_MIN(high | bits, count);
        int node = (int)nodes[(id & ~mask) | ((count + 1) & mask)];
        if (SKY_UNLIKELY(!node)) {
            SKY_TRY(node = targets_resolve(walk->graph, id));
            if (!node)
                break;
        }
        *out = node;
        out += 1 - is_first_half;
        high = (bits - SKY_SHORT_TARGETS) << 14 & mask;
        was_first_half = is_first_half;
    }
    bool whole = at == end && !was_first_half && ids.size % 2 == 0;
    *out = 0;
    walk->pace.target = walk->targets.items;
    walk->pace.target_end = out;
    walk->pace.targets_left = out - walk->targets.items + !whole;
    return 0;
}

static int targets_dictionary(struct sky_walk *walk)
{
    struct sky_bytes bytes = {0};
    SKY_TRY(sky_payload_stream(&walk->payload, SKY_STREAM_DICTIONARY, &bytes));
    struct sky_input input = sky_input_of(bytes);
    walk->dictionary.count = 0;
    for (uint64_t address = 0; input.left;) {
        address ^= sky_input_varint(&input);
        int node = sky_graph_node(walk->graph, address);
        SKY_TRY(node);
        SKY_TRY(SKY_VEC_PUSH(&walk->dictionary, node));
    }
    return input.failed ? sky_fail(SKY_ERR_DAMAGED, "its branch targets are malformed") : 0;
}

int sky_targets_of_chunk(struct sky_walk *walk)
{
    struct sky_input codes = walk->target_bytes;
    SKY_TRY(targets_dictionary(walk));
    SKY_TRY(SKY_VEC_RESERVE(&walk->targets, codes.left + 1));
    const uint32_t *dictionary = walk->dictionary.items;
    size_t count = walk->dictionary.count;
    uint32_t *out = walk->targets.items;
    while (codes.left) {
        uint64_t code = *codes.at < 0x80 ? sky_input_byte(&codes) : sky_input_varint(&codes);
        if (codes.failed || code >= count)
            break;
        *out++ = dictionary[code];
    }
    *out = 0;
    walk->pace.target = walk->targets.items;
    walk->pace.target_end = out;
    return 0;
}
