/*
 * How an x86-64 instruction forms its data addresses. `record --mem` logs the registers that they
 * come from, and the reader works out the same addresses; both go by this description, so any
 * change to it changes the trace format. Freestanding.
 *
 * A register is logged once for a run of instructions that leave it alone or add a constant to it.
 * rsp is always known, and is logged only when it changes in some other way.
 */
#pragma once

#include <Zydis/DecoderTypes.h>

#include "base/util.h"

/* General registers are numbered as in their encoding. These follow. */
enum {
    SKY_X86_RAX = 0,
    SKY_X86_RCX = 1,
    SKY_X86_RSP = 4,
    SKY_X86_RBP = 5,
    SKY_X86_RSI = 6,
    SKY_X86_RDI = 7,
    SKY_X86_ZERO = 16, /* no register */
    SKY_X86_RIP,
    SKY_X86_FS,
    SKY_X86_GS,
    SKY_X86_REGISTERS
};

enum sky_x86_form {
    SKY_X86_PLAIN,
    SKY_X86_TABLE,    /* xlat: adds the low byte of `offset` */
    SKY_X86_BIT,      /* adds `offset`, which counts bits and is as wide as the operand */
    SKY_X86_REPEATED, /* the first operand's base is logged again afterwards */
    /* For the rest, the mask is logged after the registers. */
    SKY_X86_MASKED,
    SKY_X86_PACKED, /* as many elements as the mask has bits, from the first on */
    SKY_X86_GATHER, /* and then the vector of indices, 8 bytes at a time */
};

/* Where a mask is: in an opmask register, or in the top bits of a vector's elements. */
enum sky_x86_mask {
    SKY_X86_MASK_K,
    SKY_X86_MASK_MMX,
    SKY_X86_MASK_SSE,
    SKY_X86_MASK_AVX,
};

struct sky_x86_operand {
    int64_t displacement;
    uint16_t size; /* of an element, for the forms with a mask */
    uint8_t base, index, scale, segment;
    bool reads, writes;
};

struct sky_x86_effects {
    struct sky_x86_operand operands[2]; /* reads first */
    uint8_t operand_count;
    uint8_t form; /* enum sky_x86_form */
    bool address32;

    uint16_t needs;    /* general registers, as bits */
    uint16_t clobbers; /* those that change, but for `sum.to`; if rsp, it is logged afterwards */
    struct {
        uint8_t to, from; /* `to` is SKY_X86_ZERO if there is no such sum */
        int32_t amount;
    } sum;

    uint8_t offset; /* a general register */
    uint8_t elements;
    uint8_t mask_kind, mask; /* enum sky_x86_mask, and the register's number */
    uint8_t index_vector, index_size;
};

void sky_x86_effects(const ZydisDecodedInstruction *insn, const ZydisDecodedOperand *operands,
                     struct sky_x86_effects *effects);

/* The general register that `reg` is part of, or -1. */
int sky_x86_general_register(ZydisRegister reg);

/*
 * Steps `*known`, the registers that need not be logged again, over an instruction. Returns those
 * to log before it, which is done in ascending order. Both start a block with nothing known.
 */
static inline unsigned sky_x86_step_known(uint16_t *known, const struct sky_x86_effects *effects)
{
    unsigned logged = effects->needs & ~*known & ~(1U << SKY_X86_RSP);
    unsigned before = *known | logged, to = 1U << effects->sum.to;
    unsigned after =
        (before & ~effects->clobbers & ~to) | (before >> effects->sum.from & 1 ? to : 0);
    *known = (uint16_t)(after & ~(1U << SKY_X86_RSP));
    return logged;
}

/* The register that is logged after the instruction, or SKY_X86_ZERO. */
static inline unsigned sky_x86_logged_after(const struct sky_x86_effects *effects)
{
    if (effects->form == SKY_X86_REPEATED)
        return effects->operands[0].base;
    return effects->clobbers >> SKY_X86_RSP & 1 ? SKY_X86_RSP : SKY_X86_ZERO;
}

static inline unsigned sky_x86_index_words(const struct sky_x86_effects *effects)
{
    return effects->form == SKY_X86_GATHER ? effects->elements * effects->index_size / 8U : 0;
}
