#include "isa/x86_transfer.h"

#include <string.h>

static uint8_t transfer_opcode(const uint8_t *bytes, size_t size)
{
    static const uint8_t prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
                                       0x66, 0x67, 0xf0, 0xf2, 0xf3};
    while (size-- > 1 && ((*bytes & 0xf0) == 0x40 || memchr(prefixes, *bytes, sizeof prefixes)))
        bytes++;
    return *bytes;
}

enum sky_transfer sky_x86_transfer(const uint8_t *bytes, const struct sky_insn *insn)
{
    enum {
        RET_POP = 0xc2,
        RET = 0xc3,
        XBEGIN = 0xc7,
        INT3 = 0xcc,
        INT = 0xcd
    };
    uint8_t opcode = transfer_opcode(bytes, insn->size);
    bool indirect = insn->flags & SKY_INSN_INDIRECT;
    switch (insn->branch) {
    case SKY_BRANCH_JUMP:
        if (insn->flags & SKY_INSN_CONDITIONAL)
            return SKY_TRANSFER_CONDITIONAL;
        if (opcode == XBEGIN)
            return SKY_TRANSFER_NONE;
        return indirect ? SKY_TRANSFER_INDIRECT_JUMP : SKY_TRANSFER_JUMP;
    case SKY_BRANCH_CALL:
        return indirect ? SKY_TRANSFER_INDIRECT_CALL : SKY_TRANSFER_CALL;
    case SKY_BRANCH_RETURN:
        return opcode == RET || opcode == RET_POP ? SKY_TRANSFER_RETURN
                                                  : SKY_TRANSFER_INDIRECT_JUMP;
    case SKY_BRANCH_RESUME:
        return SKY_TRANSFER_INDIRECT_JUMP;
    case SKY_BRANCH_SYSCALL:
        return SKY_TRANSFER_TRAP;
    default:
        return opcode == INT3 || opcode == INT ? SKY_TRANSFER_TRAP : SKY_TRANSFER_NONE;
    }
}
