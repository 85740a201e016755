#include "flow/target_coder.h"

#include <string.h>

enum {
    ONE_BYTE_CODES = 128
};

unsigned sky_target_coder_watch(void *context, struct sky_block *block)
{
    (void)context;
    return block->branch == SKY_BRANCH_CALL || (block->flags & SKY_INSN_INDIRECT) ? SKY_WATCH_TAKEN
                                                                                  : 0;
}

static int coder_target(struct sky_target_coder *coder, uint64_t address)
{
    uint64_t *index = sky_map_at(&coder->index, address);
    if (!index)
        return sky_fail_nomem();
    if (!*index) {
        SKY_TRY(SKY_VEC_PUSH(&coder->entries,
                             (struct sky_target_entry){address, 0, coder->entries.count}));
        *index = coder->entries.count;
    }
    coder->entries.items[*index - 1].uses++;
    return SKY_VEC_PUSH(&coder->targets, *index - 1);
}

static int coder_return(struct sky_target_coder *coder, uint64_t address)
{
    if (coder->stack[coder->top--] == address && address) {
        coder->predicted++;
        return 0;
    }
    sky_buffer_varint(&coder->returns, coder->predicted);
    coder->predicted = 0;
    return coder_target(coder, address);
}

int sky_target_coder_add(struct sky_target_coder *coder, const struct sky_step *steps, int count)
{
    int targets = 0;
    for (const struct sky_step *step = steps; step < steps + count; step++) {
        if (!step->taken)
            continue;
        if (step->block->flags & SKY_INSN_INDIRECT) {
            SKY_TRY(step->branch == SKY_BRANCH_RETURN ? coder_return(coder, step->next)
                                                      : coder_target(coder, step->next));
            targets++;
        }
        if (step->branch == SKY_BRANCH_CALL)
            coder->stack[++coder->top] = step->block->fall_through;
    }
    return targets;
}

static int entry_by_address(const void *left, const void *right)
{
    const struct sky_target_entry *a = left, *b = right;
    return SKY_COMPARE(a->address, b->address);
}

static int entry_by_uses(const void *left, const void *right)
{
    const struct sky_target_entry *a = left, *b = right;
    return a->uses != b->uses ? SKY_COMPARE(b->uses, a->uses) : entry_by_address(a, b);
}

/* The most used come first, for their short codes. In order of address, few bits change. */
static void coder_sort(struct sky_target_coder *coder)
{
    size_t count = coder->entries.count, common = SKY_MIN(count, ONE_BYTE_CODES);
    if (!count)
        return;
    SKY_VEC_SORT(&coder->entries, entry_by_uses);
    qsort(coder->entries.items, common, sizeof *coder->entries.items, entry_by_address);
    qsort(coder->entries.items + common, count - common, sizeof *coder->entries.items,
          entry_by_address);
}

int sky_target_coder_finish(struct sky_target_coder *coder,
                            struct sky_bytes streams[SKY_STREAM_COUNT])
{
    struct sky_target_entry *entries = coder->entries.items;
    coder->codes.size = coder->dictionary.size = 0;
    coder_sort(coder);
    /* From here on, `uses` at an entry's old place holds its code. */
    for (size_t i = 0; i < coder->entries.count; i++) {
        sky_buffer_varint(&coder->dictionary,
                          entries[i].address ^ (i ? entries[i - 1].address : 0));
        entries[entries[i].index].uses = i;
    }
    uint8_t *at = sky_buffer_room(&coder->codes, coder->targets.count * 5);
    if (!at || coder->dictionary.failed || coder->returns.failed)
        return sky_fail_nomem();
    SKY_VEC_EACH(target, &coder->targets)
        at = sky_put_varint(at, entries[*target].uses);
    streams[SKY_STREAM_TARGETS] = (struct sky_bytes){coder->codes.data, at - coder->codes.data};
    streams[SKY_STREAM_DICTIONARY] = sky_buffer_bytes(&coder->dictionary);
    streams[SKY_STREAM_RETURNS] = sky_buffer_bytes(&coder->returns);

    memset(coder->stack, 0, sizeof coder->stack);
    coder->top = coder->predicted = 0;
    coder->entries.count = coder->targets.count = coder->returns.size = 0;
    sky_map_clear(&coder->index);
    return 0;
}

void sky_target_coder_free(struct sky_target_coder *coder)
{
    sky_map_free(&coder->index);
    SKY_VEC_FREE(&coder->entries);
    SKY_VEC_FREE(&coder->targets);
    sky_buffer_free(&coder->codes);
    sky_buffer_free(&coder->dictionary);
    sky_buffer_free(&coder->returns);
}
