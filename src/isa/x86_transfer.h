/*
 * x86 control transfers as Intel PT classes them (Intel SDM, volume 3, "Change of Flow Instruction
 * (COFI) Tracing"). This differs from isa.h for traps, far returns and xbegin.
 */
#pragma once

#include "isa/isa.h"

enum sky_transfer {
    SKY_TRANSFER_NONE,
    SKY_TRANSFER_JUMP, /* no packet */
    SKY_TRANSFER_CALL, /* no packet */
    SKY_TRANSFER_CONDITIONAL,
    SKY_TRANSFER_INDIRECT_JUMP,
    SKY_TRANSFER_INDIRECT_CALL,
    SKY_TRANSFER_RETURN, /* near: one "taken" bit if it matches the last call */
    SKY_TRANSFER_TRAP,   /* into the kernel */
};

/* `bytes` is the whole instruction, and `insn` what isa.h makes of it. */
enum sky_transfer sky_x86_transfer(const uint8_t *bytes, const struct sky_insn *insn);

/* The processor's own stack of return addresses. A zeroed one is empty. */
enum {
    SKY_PT_RETURNS = 64
};

struct sky_pt_returns {
    uint64_t addresses[SKY_PT_RETURNS];
    unsigned top, depth;
};

/* A call to the very next instruction only fetches its address, and is not remembered. */
static inline void sky_pt_call(struct sky_pt_returns *returns, enum sky_transfer transfer,
                               uint64_t target, uint64_t after)
{
    if (transfer == SKY_TRANSFER_CALL && target == after)
        return;
    returns->addresses[returns->top++ % SKY_PT_RETURNS] = after;
    returns->depth += returns->depth < SKY_PT_RETURNS;
}

/* Where the last call would return to, or 0. */
static inline uint64_t sky_pt_return(struct sky_pt_returns *returns)
{
    if (!returns->depth)
        return 0;
    returns->depth--;
    return returns->addresses[--returns->top % SKY_PT_RETURNS];
}
