/* Turns the target streams into nodes, so that raw and packed chunks walk alike. It works through
 * a small window, which stays in the cache. */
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

/* Returns how many bytes the id at `at` has, without a branch: in large programs both lengths are
 * common. The stream is padded. */
static inline size_t id_decode(const uint8_t *at, uint32_t *id)
{
    uint32_t high = (at[0] & 0x7fU) << 7 | (at[1] & 0x7fU),
             low = (at[2] & 0x7fU) << 7 | (at[3] & 0x7fU);
    uint32_t is_long = high >= SKY_SHORT_TARGETS, mask = 0 - is_long;
    *id = (high & ~mask) | (((high - SKY_SHORT_TARGETS) << 14 | low) & mask);
    return 2 + 2 * is_long;
}

/* Four short ids at once; false unless all are short and known. */
static inline bool ids_to_nodes(const uint32_t *nodes, const uint8_t *at, uint32_t *out)
{
    uint64_t word = __builtin_bswap64(sky_load64(at));
    uint64_t ids = (word & 0x007f007f007f007f) | (word >> 1 & 0x3f803f803f803f80);
    if ((ids + 0x0800080008000800) & 0x4000400040004000)
        return false;
    uint32_t a = nodes[ids >> 48], b = nodes[(uint16_t)(ids >> 32)], c = nodes[(uint32_t)ids >> 16],
             d = nodes[(uint16_t)ids];
    out[0] = a, out[1] = b, out[2] = c, out[3] = d;
    return a && b && c && d;
}

static int targets_refill_raw(struct sky_walk *walk, uint32_t **end)
{
    const uint32_t *nodes = walk->graph->target_nodes, count = walk->graph->target_count;
    const uint8_t *at = walk->codes.at, *at_end = at + walk->codes.left;
    uint32_t *out = walk->window;
    bool broken = false;
    while (at < at_end && out < walk->window + SKY_TARGET_WINDOW - 4 && !broken) {
        if (at_end - at >= 8 && ids_to_nodes(nodes, at, out)) {
            at += 8;
            out += 4;
            continue;
        }
        for (int i = 0; i < 4 && at < at_end && !broken; i++) {
            uint32_t id;
            at += id_decode(at, &id);
            int node = SKY_LIKELY(id < count && nodes[id]) ? (int)nodes[id]
                                                           : targets_resolve(walk->graph, id);
            SKY_TRY(node);
            broken = !node || at > at_end;
            *out = node;
            out += !broken;
        }
    }
    sky_input_take(&walk->codes, broken ? walk->codes.left : (size_t)(at - walk->codes.at));
    walk->pace.targets_left = broken || walk->codes.left;
    *end = out;
    return 0;
}

static uint32_t *targets_refill_packed(struct sky_walk *walk)
{
    const uint32_t *dictionary = walk->dictionary.items;
    const size_t count = walk->dictionary.count;
    struct sky_input codes = walk->codes;
    uint32_t *out = walk->window;
    while (codes.left && out < walk->window + SKY_TARGET_WINDOW) {
        uint64_t code = *codes.at < 0x80 ? sky_input_byte(&codes) : sky_input_varint(&codes);
        if (codes.failed || code >= count)
            sky_input_fail(&codes);
        else
            *out++ = dictionary[code];
    }
    walk->codes = codes;
    return out;
}

int sky_targets_refill(struct sky_walk *walk)
{
    uint32_t *end = walk->window;
    if (walk->packed)
        end = targets_refill_packed(walk);
    else
        SKY_TRY(targets_refill_raw(walk, &end));
    *end = 0;
    walk->pace.target = walk->window;
    walk->pace.target_end = end;
    return 0;
}

int sky_targets_load_dictionary(struct sky_walk *walk)
{
    struct sky_bytes bytes = {0};
    SKY_TRY(sky_payload_stream(&walk->payload, SKY_STREAM_DICTIONARY, &bytes));
    struct sky_input input = sky_input_of(bytes);
    walk->dictionary.count = 0;
    for (uint64_t address = 0; input.left;) {
        address ^= sky_input_varint(&input);
        int node = sky_graph_node(walk->graph, address);
        SKY_TRY(node);
        if (walk->dictionary.count >> SKY_NODE_BITS)
            sky_input_fail(&input);
        SKY_TRY(SKY_VEC_PUSH(&walk->dictionary, node));
    }
    return input.failed ? sky_fail(SKY_ERR_DAMAGED, "its branch targets are malformed") : 0;
}
