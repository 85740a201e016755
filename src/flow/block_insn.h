/* One instruction of a block, as its decoder described it. */
#pragma once

#include "flow/block.h"

static inline struct sky_insn sky_block_insn(const struct sky_block *block, unsigned index)
{
    struct sky_insn insn = {.size = (uint8_t)sky_block_insn_size(block, index)};
    if (index == block->branch_index) {
        insn.target = block->target;
        insn.branch = block->branch;
        insn.flags = block->flags;
    }
    return insn;
}
