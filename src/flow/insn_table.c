#include "flow/insn_table.h"

#include <Zydis/Zydis.h>

#include "flow/block_insn.h"

static int table_describe(struct sky_insn_table *table, const struct sky_block *block)
{
    uint8_t *items = sky_arena_alloc(&table->storage, block->count * table->item_size);
    if (!items)
        return sky_fail_nomem();
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    for (unsigned i = 0; i < block->count; i++) {
        struct sky_insn insn = sky_block_insn(block, i);
        ZydisDecodedInstruction decoded;
        ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
        if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, block->bytes + block->offsets[i],
                                               insn.size, &decoded, operands)))
            return sky_fail(SKY_ERR_DAMAGED, "the instruction at 0x%lx is invalid",
                            sky_block_address(block, i));
        table->describe(&insn, &decoded, operands, items + i * table->item_size);
    }
    return SKY_VEC_PUSH(&table->items, items);
}

int sky_insn_table_add(struct sky_insn_table *table, struct sky_block *block)
{
    enum sky_arch arch = sky_trace_space(table->trace, block->space)->arch;
    if (arch != SKY_ARCH_X86_64)
        return sky_fail(SKY_ERR_UNSUPPORTED, "this needs x86-64 code, and the trace is of %s",
                        sky_arch_name(arch));
    size_t size = block->offsets[block->count];
    int id = sky_intern_find(&table->blocks, block->bytes, size);
    if (id < 0) {
        SKY_TRY(table_describe(table, block));
        id = sky_intern(&table->blocks, block->bytes, size);
        table->items.count -= id < 0;
        SKY_TRY(id);
    }
    block->user[0] = (uintptr_t)table->items.items[id];
    return 0;
}

void sky_insn_table_free(struct sky_insn_table *table)
{
    sky_intern_free(&table->blocks);
    SKY_VEC_FREE(&table->items);
    sky_arena_free(&table->storage);
}
