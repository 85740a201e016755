/*
 * What a consumer works out about each x86-64 instruction, kept once for each distinct block, since
 * a cursor may decode a block many times. It takes the blocks' user[0].
 */
#pragma once

#include <Zydis/DecoderTypes.h>

#include "base/intern.h"
#include "flow/block.h"
#include "format/reader.h"

/* Fills in one item, which may not depend on the instruction's address. */
typedef void sky_insn_describer(const struct sky_insn *insn, const ZydisDecodedInstruction *decoded,
                                const ZydisDecodedOperand *operands, void *item);

/* Zero it, then set the first three fields. */
struct sky_insn_table {
    const struct sky_trace *trace;
    sky_insn_describer *describe;
    size_t item_size;

    struct sky_intern blocks;
    SKY_VEC(void *) items; /* by id in `blocks` */
    struct sky_arena storage;
};

int sky_insn_table_add(struct sky_insn_table *table, struct sky_block *block);
void sky_insn_table_free(struct sky_insn_table *table);

/* The items of the block's instructions; NULL on failure, as for code that is not x86-64. */
static inline const void *sky_insn_table_find(struct sky_insn_table *table, struct sky_block *block)
{
    if (SKY_UNLIKELY(!block->user[0]) && sky_insn_table_add(table, block) < 0)
        return NULL;
    return (const void *)(uintptr_t)block->user[0];
}
