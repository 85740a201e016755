#include "isa/sparc64.h"

#include "isa/disassembler.h"

static void sparc_branch(uint32_t word, uint64_t address, struct sky_insn *insn)
{
    uint64_t words;
    unsigned condition = SPARC_COND(word);
    bool annuls = word & SPARC_ANNUL;
    switch (SPARC_OP2(word)) {
    case SPARC_BPCC:
    case SPARC_FBPFCC:
        words = sky_signed_field(word, 19);
        break;
    case SPARC_BICC:
    case SPARC_FBFCC:
        words = sky_signed_field(word, 22);
        break;
    case SPARC_BPR:
        if (sky_field(word, 28, 28)) { /* compare and branch, which has no slot */
            words = sky_signed_field(sky_field(word, 20, 19) << 8 | sky_field(word, 12, 5), 10);
            sky_insn_direct(insn, SKY_BRANCH_JUMP, address + 4 * words, SKY_INSN_CONDITIONAL);
            return;
        }
        words = sky_signed_field(sky_field(word, 21, 20) << 14 | sky_field(word, 13, 0), 16);
        break;
    default:
        return;
    }
    if (condition == SPARC_NEVER) {
        if (annuls)
            sky_insn_direct(insn, SKY_BRANCH_JUMP, address + 8, 0);
    } else if (condition == SPARC_ALWAYS) {
        sky_insn_direct(insn, SKY_BRANCH_JUMP, address + 4 * words, annuls ? 0 : SKY_INSN_DELAYED);
    } else {
        sky_insn_direct(insn, SKY_BRANCH_JUMP, address + 4 * words,
                        SKY_INSN_CONDITIONAL | SKY_INSN_DELAYED | (annuls ? SKY_INSN_ANNULS : 0));
    }
}

static enum sky_branch sparc_jmpl_kind(uint32_t word)
{
    if (SPARC_RD(word) == SPARC_O7)
        return SKY_BRANCH_CALL;
    bool from_link = SPARC_RS1(word) == SPARC_O7 || SPARC_RS1(word) == SPARC_I7;
    return from_link && sky_field(word, 13, 0) == (SPARC_IMMEDIATE | 8) ? SKY_BRANCH_RETURN
                                                                        : SKY_BRANCH_JUMP;
}

void sparc_decode(uint32_t word, uint64_t address, struct sky_insn *insn)
{
    *insn = (struct sky_insn){.size = 4};
    if (SPARC_OP(word) == SPARC_OP_BRANCH) {
        sparc_branch(word, address, insn);
    } else if (SPARC_OP(word) == SPARC_OP_CALL) {
        /* A call to its own return address only reads the pc. */
        uint64_t target = address + 4 * sky_signed_field(word, 30);
        sky_insn_direct(insn, target == address + 8 ? SKY_BRANCH_JUMP : SKY_BRANCH_CALL, target,
                        SKY_INSN_DELAYED);
    } else if (word == SPARC_LINUX_SYSCALL) {
        insn->branch = SKY_BRANCH_SYSCALL;
    } else if (SPARC_OP(word) == SPARC_OP_ARITHMETIC) {
        if (SPARC_OP3(word) == SPARC_JMPL)
            sky_insn_indirect(insn, sparc_jmpl_kind(word), SKY_INSN_DELAYED);
        else if (SPARC_OP3(word) == SPARC_RETURN)
            sky_insn_indirect(insn, SKY_BRANCH_RETURN, SKY_INSN_DELAYED);
        else if (SPARC_OP3(word) == SPARC_DONE_RETRY)
            sky_insn_indirect(insn, SKY_BRANCH_RESUME, 0);
    }
}

static bool sparc_decode_bytes(const uint8_t *bytes, size_t size, uint64_t address,
                               struct sky_insn *insn)
{
    if (size < 4)
        return false;
    sparc_decode(sky_word_big(bytes), address, insn);
    return true;
}

SKY_CAPSTONE_DISASSEMBLER(sparc_disassemble, SKY_ARCH_SPARC64)

const struct sky_isa sky_isa_sparc64 = {
    .arch = SKY_ARCH_SPARC64,
    .alignment_shift = 2,
    .decode = sparc_decode_bytes,
    .disassemble = sparc_disassemble,
};
