/* A block: the instructions from where the flow entered up to the next branch and its delay slot.
 * Blocks may overlap. A long one, or one that reaches missing code, ends without a branch.
 */
#pragma once

#include "isa/isa.h"

struct sky_block {
    uint64_t address;
    uint64_t target;       /* of a direct branch */
    uint64_t fall_through; /* after the branch and its slot: also where a call returns to */
    /* For the consumer, to cache what it derives from the block, such as its function. Zero when
     * the block is decoded, which each cursor does for itself and may do more than once. */
    uint64_t user[2];
    const uint8_t *bytes;
    const uint16_t *offsets; /* of each instruction, and of the end: count + 1 entries */
    uint32_t space;
    uint32_t generation;   /* one in which it ran: use it to look up mappings and names */
    uint16_t count;        /* instructions */
    uint16_t branch_index; /* which of them is the branch; the last one if there is none */
    uint8_t branch;        /* enum sky_branch */
    uint8_t flags;         /* enum sky_insn_flag */
};

/* The address of instruction `index`; with `count`, the end of the block. */
static inline uint64_t sky_block_address(const struct sky_block *block, unsigned index)
{
    return block->address + block->offsets[index];
}

static inline unsigned sky_block_insn_size(const struct sky_block *block, unsigned index)
{
    return (unsigned)(block->offsets[index + 1] - block->offsets[index]);
}
