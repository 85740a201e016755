/* What the decoders of fixed-width instruction sets share. */
#pragma once

#include "isa/isa.h"

static inline uint32_t sky_word_little(const uint8_t *bytes)
{
    return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static inline uint32_t sky_word_big(const uint8_t *bytes)
{
    return bytes[3] | bytes[2] << 8 | bytes[1] << 16 | (uint32_t)bytes[0] << 24;
}

/* Bits `high` down to `low`, as the manuals write them. */
static inline uint32_t sky_field(uint32_t word, unsigned high, unsigned low)
{
    return word >> low & UINT32_MAX >> (31 - high + low);
}

/* The low `bits` bits as a two's complement number, ready to be added to an address. */
static inline uint64_t sky_signed_field(uint32_t value, unsigned bits)
{
    uint64_t sign = UINT64_C(1) << (bits - 1);
    return (sky_field(value, bits - 1, 0) ^ sign) - sign;
}

static inline void sky_insn_direct(struct sky_insn *insn, enum sky_branch branch, uint64_t target,
                                   unsigned flags)
{
    insn->branch = branch;
    insn->target = target;
    insn->flags = flags;
}

static inline void sky_insn_indirect(struct sky_insn *insn, enum sky_branch branch, unsigned flags)
{
    insn->branch = branch;
    insn->flags = SKY_INSN_INDIRECT | flags;
}
