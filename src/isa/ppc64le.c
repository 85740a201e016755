/* The Power ISA's branch facility, little-endian. */
#include "isa/disassembler.h"
#include "isa/fields.h"

enum {
    PPC_PREFIX = 1, /* primary opcodes */
    PPC_BC = 16,
    PPC_SC = 17,
    PPC_B = 18,
    PPC_XL_FORM = 19,
};

enum {
    PPC_BCLR = 16, /* extended opcodes of the XL form */
    PPC_RFID = 18,
    PPC_RFSCV = 82,
    PPC_RFEBB = 146,
    PPC_HRFID = 274,
    PPC_BCCTR = 528,
    PPC_BCTAR = 560,
};

enum {
    PPC_LINK = 1,
    PPC_ABSOLUTE = 2,
    PPC_ALWAYS = 0x14 << 21 /* BO: test neither a condition nor the counter */
};

static unsigned ppc_condition(uint32_t word)
{
    return (word & PPC_ALWAYS) == PPC_ALWAYS ? 0 : SKY_INSN_CONDITIONAL;
}

static void ppc_direct(uint32_t word, uint64_t address, unsigned bits, unsigned flags,
                       struct sky_insn *insn)
{
    uint64_t target = (word & PPC_ABSOLUTE ? 0 : address) + sky_signed_field(word & ~3U, bits);
    /* Linking to the next instruction only reads the pc. */
    bool calls = (word & PPC_LINK) && target != address + 4;
    sky_insn_direct(insn, calls ? SKY_BRANCH_CALL : SKY_BRANCH_JUMP, target, flags);
}

static void ppc_indirect(uint32_t word, struct sky_insn *insn)
{
    switch (sky_field(word, 10, 1)) {
    case PPC_BCLR:
        sky_insn_indirect(insn, word & PPC_LINK ? SKY_BRANCH_CALL : SKY_BRANCH_RETURN,
                          ppc_condition(word));
        break;
    case PPC_BCCTR:
    case PPC_BCTAR:
        sky_insn_indirect(insn, word & PPC_LINK ? SKY_BRANCH_CALL : SKY_BRANCH_JUMP,
                          ppc_condition(word));
        break;
    case PPC_RFID:
    case PPC_RFSCV:
    case PPC_RFEBB:
    case PPC_HRFID:
        sky_insn_indirect(insn, SKY_BRANCH_RESUME, 0);
        break;
    }
}

static bool ppc_decode(const uint8_t *bytes, size_t size, uint64_t address, struct sky_insn *insn)
{
    if (size < 4)
        return false;
    uint32_t word = sky_word_little(bytes);
    *insn = (struct sky_insn){.size = 4};
    switch (word >> 26) {
    case PPC_PREFIX:
        insn->size = 8;
        break;
    case PPC_BC:
        ppc_direct(word, address, 16, ppc_condition(word), insn);
        break;
    case PPC_SC:
        insn->branch = SKY_BRANCH_SYSCALL;
        break;
    case PPC_B:
        ppc_direct(word, address, 26, 0, insn);
        break;
    case PPC_XL_FORM:
        ppc_indirect(word, insn);
        break;
    }
    return size >= insn->size;
}

SKY_CAPSTONE_DISASSEMBLER(ppc_disassemble, SKY_ARCH_PPC64LE)

const struct sky_isa sky_isa_ppc64le = {
    .arch = SKY_ARCH_PPC64LE,
    .alignment_shift = 2,
    .decode = ppc_decode,
    .disassemble = ppc_disassemble,
};
