/* A64: the group "branches, exception generating and system instructions". */
#include "isa/disassembler.h"
#include "isa/fields.h"

/* br, blr, ret and eret, each with its pointer-authenticating forms. */
static void aarch64_register_branch(uint32_t word, struct sky_insn *insn)
{
    switch (sky_field(word, 23, 21)) {
    case 0:
        sky_insn_indirect(insn, SKY_BRANCH_JUMP, 0);
        break;
    case 1:
        sky_insn_indirect(insn, SKY_BRANCH_CALL, 0);
        break;
    case 2:
        sky_insn_indirect(insn, SKY_BRANCH_RETURN, 0);
        break;
    case 4:
    case 5:
        sky_insn_indirect(insn, SKY_BRANCH_RESUME, 0);
        break;
    }
}

static bool aarch64_decode(const uint8_t *bytes, size_t size, uint64_t address,
                           struct sky_insn *insn)
{
    if (size < 4)
        return false;
    uint32_t word = sky_word_little(bytes);
    *insn = (struct sky_insn){.size = 4};
    if ((word & 0x7c000000) == 0x14000000) /* b, bl */
        sky_insn_direct(insn, word >> 31 ? SKY_BRANCH_CALL : SKY_BRANCH_JUMP,
                        address + 4 * sky_signed_field(word, 26), 0);
    else if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) /* b.cc, cbz */
        sky_insn_direct(insn, SKY_BRANCH_JUMP, address + 4 * sky_signed_field(word >> 5, 19),
                        SKY_INSN_CONDITIONAL);
    else if ((word & 0x7e000000) == 0x36000000) /* tbz, tbnz */
        sky_insn_direct(insn, SKY_BRANCH_JUMP, address + 4 * sky_signed_field(word >> 5, 14),
                        SKY_INSN_CONDITIONAL);
    else if ((word & 0xfe1f0000) == 0xd61f0000)
        aarch64_register_branch(word, insn);
    else if ((word & 0xffe0001f) == 0xd4000001) /* svc */
        insn->branch = SKY_BRANCH_SYSCALL;
    return true;
}

SKY_CAPSTONE_DISASSEMBLER(aarch64_disassemble, SKY_ARCH_AARCH64)

const struct sky_isa sky_isa_aarch64 = {
    .arch = SKY_ARCH_AARCH64,
    .alignment_shift = 2,
    .decode = aarch64_decode,
    .disassemble = aarch64_disassemble,
};
