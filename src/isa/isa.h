/* What the walk needs to know of an instruction set. Each is one file, src/isa/NAME.c, that
 * defines `const struct sky_isa sky_isa_NAME`; the build finds it.
 */
#pragma once

#include "format/model.h"

enum {
    SKY_MAX_INSN_SIZE = 16
};

enum sky_branch {
    SKY_BRANCH_NONE,
    SKY_BRANCH_JUMP,
    SKY_BRANCH_CALL,    /* returns to the address after it, and after its delay slot */
    SKY_BRANCH_RETURN,  /* always indirect */
    SKY_BRANCH_SYSCALL, /* goes on at the next address; entering a kernel is a new segment */
    SKY_BRANCH_RESUME   /* leaves a trap handler (iret, sysret, eret); always indirect */
};

enum sky_insn_flag {
    SKY_INSN_CONDITIONAL = 1,
    SKY_INSN_INDIRECT = 2, /* uses a target when taken: after its outcome, if it has one */
    /* The next instruction is a delay slot. It has the branch's size and is never a branch to the
     * walk. A segment may end at the slot, after the branch has used its records; one that
     * starts at the slot runs straight on from it. */
    SKY_INSN_DELAYED = 4,
    /* With DELAYED: the slot is skipped unless a conditional branch is taken. */
    SKY_INSN_ANNULS = 8
};

struct sky_insn {
    uint64_t target; /* of a direct jump or call */
    uint8_t size;
    uint8_t branch; /* enum sky_branch */
    uint8_t flags;  /* enum sky_insn_flag */
};

struct sky_isa {
    enum sky_arch arch;
    uint8_t alignment_shift; /* instructions start at multiples of 1 << this */

    /* Decodes the instruction at the start of `bytes`; false if it is invalid or cut short.
     * Thread-safe. Instructions that merely trap (int3, ud2) are not branches. */
    bool (*decode)(const uint8_t *bytes, size_t size, uint64_t address, struct sky_insn *insn);

    /* Writes its assembly; false if it cannot. Thread-safe. May be NULL. */
    bool (*disassemble)(const uint8_t *bytes, size_t size, uint64_t address, char *text,
                        size_t text_size);
};

/* NULL if this build has no decoder for `arch`. */
const struct sky_isa *sky_isa_find(enum sky_arch arch);

/* Writes an instruction's assembly, or else its bytes as a ".byte" directive. */
void sky_isa_disassemble(enum sky_arch arch, const uint8_t *bytes, size_t size, uint64_t address,
                         char *text, size_t text_size);

/* Whether a delay slot runs after the branch. */
static inline bool sky_insn_runs_slot(const struct sky_insn *insn, bool taken)
{
    if (!(insn->flags & SKY_INSN_DELAYED))
        return false;
    return !(insn->flags & SKY_INSN_ANNULS) || (taken && (insn->flags & SKY_INSN_CONDITIONAL));
}

/* Conditional branches use an outcome. So do direct jumps and calls that do not lead forward, past
 * themselves and a slot that runs: then every cycle uses something, and positions are unique. */
static inline bool sky_insn_uses_outcome(const struct sky_insn *insn, uint64_t address)
{
    if (insn->flags & SKY_INSN_CONDITIONAL)
        return true;
    if ((insn->flags & SKY_INSN_INDIRECT) ||
        (insn->branch != SKY_BRANCH_JUMP && insn->branch != SKY_BRANCH_CALL))
        return false;
    return insn->target <= address + (sky_insn_runs_slot(insn, true) ? insn->size : 0);
}
