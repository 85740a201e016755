/*
 * A part is a row of varints and strings after a 64-bit checksum:
 *
 *     flags, unit, number of routines, number of nodes
 *     for each routine: whether it is in use; if so its function and two distributions
 *     for each node: parent, routine, self, calls
 */
#include "analysis/calls/part.h"

#include <stdio.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "format/bytes.h"

enum part_flag {
    PART_SAMPLED = 1,
    PART_TIMED = 2,
    PART_FULL = 4
};

static const char *get_text(struct sky_input *input)
{
    struct sky_bytes text = sky_input_blob(input);
    if (text.size && ((const char *)text.data)[text.size - 1] == '\0')
        return text.data;
    sky_input_fail(input);
    return "";
}

/* With its NUL, so that it can be used where it lies. */
static void put_text(struct sky_buffer *buffer, const char *text)
{
    sky_buffer_blob(buffer, text, strlen(text) + 1);
}

static void put_function(struct sky_buffer *buffer, const struct sky_function *function)
{
    sky_buffer_varint(buffer, function->kind);
    sky_buffer_varint(buffer, function->module);
    sky_buffer_varint(buffer, function->start);
    put_text(buffer, function->name);
    put_text(buffer, function->symbol);
    put_text(buffer, function->module_name);
}

static void get_function(struct sky_input *input, struct sky_function *function)
{
    function->kind = sky_input_bounded(input, SKY_FUNCTION_UNKNOWN);
    function->module = sky_input_varint(input);
    function->start = sky_input_varint(input);
    function->name = get_text(input);
    function->symbol = get_text(input);
    function->module_name = get_text(input);
}

static void put_distribution(struct sky_buffer *buffer, const struct sky_distribution *calls)
{
    sky_buffer_varint(buffer, calls != NULL);
    if (!calls)
        return;
    sky_buffer_varint(buffer, calls->min);
    sky_buffer_varint(buffer, calls->max);
    sky_buffer_varint(buffer, calls->longest.position);
    sky_buffer_varint(buffer, sky_pair(calls->longest.thread, calls->longest.tid));
    for (unsigned i = sky_bucket_of(calls->min); i <= sky_bucket_of(calls->max); i++)
        sky_buffer_varint(buffer, calls->buckets[i]);
}

static int add_distribution(struct sky_input *input, struct sky_call_tree *tree,
                            struct sky_distribution **slot)
{
    if (!sky_input_varint(input))
        return 0;
    struct sky_distribution *calls = sky_call_tree_distribution(tree, slot);
    if (!calls)
        return sky_fail_nomem();
    uint64_t min = sky_input_varint(input), max = sky_input_varint(input),
             position = sky_input_varint(input), thread = sky_input_varint(input);
    sky_distribution_widen(calls, min, max, (struct sky_moment){position, thread >> 32, thread});
    for (unsigned i = sky_bucket_of(min); i <= sky_bucket_of(max); i++) {
        uint64_t count = sky_input_varint(input);
        calls->buckets[i] += count;
        calls->count += count;
    }
    return 0;
}

int sky_call_part_write(struct sky_out *out, const struct sky_call_tree *tree)
{
    struct sky_buffer body = {0};
    sky_buffer_varint(&body, tree->sampled * PART_SAMPLED | tree->timed * PART_TIMED |
                                 tree->full * PART_FULL);
    put_text(&body, tree->unit);
    sky_buffer_varint(&body, tree->routines.count);
    sky_buffer_varint(&body, tree->nodes.count);
    SKY_VEC_EACH(callee, &tree->routines) {
        sky_buffer_varint(&body, callee->function != NULL);
        if (!callee->function)
            continue;
        put_function(&body, callee->function);
        put_distribution(&body, callee->lengths);
        put_distribution(&body, callee->times);
    }
    SKY_VEC_EACH(node, &tree->nodes) {
        sky_buffer_varint(&body, node->parent);
        sky_buffer_varint(&body, node->routine);
        sky_buffer_varint(&body, node->self);
        sky_buffer_varint(&body, node->calls);
    }
    uint8_t checksum[sizeof(uint64_t)];
    sky_store64(checksum, XXH3_64bits(body.data, body.size));
    sky_out_bytes(out, checksum, sizeof checksum);
    sky_out_bytes(out, body.data, body.size);
    int result = body.failed ? sky_fail_nomem() : 0;
    sky_buffer_free(&body);
    return result;
}

/* Returns the sum's routine for the function that comes next. */
static int add_routine(struct sky_input *input, struct sky_call_sum *sum)
{
    const uint8_t *record = input->at;
    get_function(input, &(struct sky_function){0});
    size_t size = input->at - record;
    int id = sky_intern(&sum->functions, record, size);
    SKY_TRY(id);
    SKY_TRY(SKY_VEC_EXTEND(&sum->tree.routines, (size_t)id + 1));
    struct sky_callee *callee = &sum->tree.routines.items[id];
    if (!callee->function) {
        struct sky_function *function = sky_arena_alloc(&sum->tree.storage, sizeof *function);
        if (!function)
            return sky_fail_nomem();
        const uint8_t *kept = (const uint8_t *)sky_intern_text(&sum->functions, id);
        get_function(&(struct sky_input){kept, size, false}, function);
        callee->function = function;
    }
    SKY_TRY(add_distribution(input, &sum->tree, &callee->lengths));
    SKY_TRY(add_distribution(input, &sum->tree, &callee->times));
    return id;
}

/* `ids` has room for the sum's ids of the part's routines, and then of its nodes. */
static int add_body(struct sky_input *input, struct sky_call_sum *sum, size_t routines,
                    size_t nodes, int *ids)
{
    for (size_t i = 0; i < routines && !input->failed; i++)
        if (sky_input_varint(input))
            SKY_TRY(ids[i] = add_routine(input, sum));
    input->failed |= !routines || !sum->tree.routines.count;
    for (size_t i = 0; i < nodes && !input->failed; i++) {
        int parent = ids[routines + sky_input_bounded(input, SKY_MAX(i, 1) - 1)];
        int routine = ids[sky_input_bounded(input, routines - 1)];
        int node = i ? sky_call_tree_child(&sum->tree, parent, routine) : 0;
        SKY_TRY(node);
        ids[routines + i] = node;
        sum->tree.nodes.items[node].self += sky_input_varint(input);
        sum->tree.nodes.items[node].calls += sky_input_varint(input);
        input->failed |= sum->tree.nodes.items[node].depth > SKY_MAX_TREE_DEPTH + 3;
    }
    return 0;
}

int sky_call_sum_init(struct sky_call_sum *sum)
{
    *sum = (struct sky_call_sum){0};
    return sky_call_tree_init(&sum->tree);
}

int sky_call_sum_add(struct sky_call_sum *sum, const uint8_t *bytes, size_t size)
{
    struct sky_input input = {bytes, size, false};
    struct sky_bytes checksum = sky_input_take(&input, sizeof(uint64_t));
    if (input.failed || sky_load64(checksum.data) != XXH3_64bits(input.at, input.left))
        sky_input_fail(&input);
    uint64_t flags = sky_input_varint(&input);
    const char *unit = get_text(&input);
    input.failed |= unit[strspn(unit, "abcdefghijklmnopqrstuvwxyz")] != '\0';
    /* A shard that got no thread cannot tell that the trace holds samples. */
    if (!sum->tree.sampled)
        snprintf(sum->tree.unit, sizeof sum->tree.unit, "%s", unit);
    sum->tree.sampled |= (flags & PART_SAMPLED) != 0;
    sum->tree.timed |= (flags & PART_TIMED) != 0;
    sum->tree.full |= (flags & PART_FULL) != 0;

    size_t routines = sky_input_bounded(&input, size), nodes = sky_input_bounded(&input, size);
    int *ids = calloc(routines + nodes + 1, sizeof *ids);
    int result = ids ? add_body(&input, sum, routines, nodes, ids) : sky_fail_nomem();
    free(ids);
    if (result == 0 && (input.failed || input.left))
        return sky_fail(SKY_ERR_DAMAGED, "its call tree is cut short or damaged");
    return result;
}

void sky_call_sum_free(struct sky_call_sum *sum)
{
    sky_call_tree_free(&sum->tree);
    sky_intern_free(&sum->functions);
}
