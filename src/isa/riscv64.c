/* RV64 with the compressed extension. */
#include "isa/disassembler.h"
#include "isa/fields.h"

enum {
    RISCV_BRANCH = 0x63, /* major opcodes */
    RISCV_JALR = 0x67,
    RISCV_JAL = 0x6f,
    RISCV_ECALL = 0x00000073, /* whole instructions */
    RISCV_SRET = 0x10200073,
    RISCV_MRET = 0x30200073,
};

/* Calls and returns differ from jumps only in naming one of these two registers. */
static bool riscv_is_link(unsigned reg)
{
    return reg == 1 || reg == 5;
}

static void riscv_jalr(unsigned rd, unsigned rs1, struct sky_insn *insn)
{
    if (riscv_is_link(rd))
        sky_insn_indirect(insn, SKY_BRANCH_CALL, 0);
    else
        sky_insn_indirect(insn, riscv_is_link(rs1) ? SKY_BRANCH_RETURN : SKY_BRANCH_JUMP, 0);
}

static void riscv_compressed(uint32_t half, uint64_t address, struct sky_insn *insn)
{
    if ((half & 0xe003) == 0xa001) { /* c.j */
        uint32_t offset = sky_field(half, 12, 12) << 11 | sky_field(half, 11, 11) << 4 |
                          sky_field(half, 10, 9) << 8 | sky_field(half, 8, 8) << 10 |
                          sky_field(half, 7, 7) << 6 | sky_field(half, 6, 6) << 7 |
                          sky_field(half, 5, 3) << 1 | sky_field(half, 2, 2) << 5;
        sky_insn_direct(insn, SKY_BRANCH_JUMP, address + sky_signed_field(offset, 12), 0);
    } else if ((half & 0xc003) == 0xc001) { /* c.beqz, c.bnez */
        uint32_t offset = sky_field(half, 12, 12) << 8 | sky_field(half, 11, 10) << 3 |
                          sky_field(half, 6, 5) << 6 | sky_field(half, 4, 3) << 1 |
                          sky_field(half, 2, 2) << 5;
        sky_insn_direct(insn, SKY_BRANCH_JUMP, address + sky_signed_field(offset, 9),
                        SKY_INSN_CONDITIONAL);
    } else if ((half & 0xe07f) == 0x8002 && sky_field(half, 11, 7)) { /* c.jr, c.jalr */
        riscv_jalr(sky_field(half, 12, 12), sky_field(half, 11, 7), insn);
    }
}

static void riscv_full(uint32_t word, uint64_t address, struct sky_insn *insn)
{
    unsigned opcode = sky_field(word, 6, 0), rd = sky_field(word, 11, 7);
    if (opcode == RISCV_BRANCH) {
        uint32_t offset = sky_field(word, 31, 31) << 12 | sky_field(word, 30, 25) << 5 |
                          sky_field(word, 11, 8) << 1 | sky_field(word, 7, 7) << 11;
        sky_insn_direct(insn, SKY_BRANCH_JUMP, address + sky_signed_field(offset, 13),
                        SKY_INSN_CONDITIONAL);
    } else if (opcode == RISCV_JAL) {
        uint32_t offset = sky_field(word, 31, 31) << 20 | sky_field(word, 30, 21) << 1 |
                          sky_field(word, 20, 20) << 11 | sky_field(word, 19, 12) << 12;
        sky_insn_direct(insn, riscv_is_link(rd) ? SKY_BRANCH_CALL : SKY_BRANCH_JUMP,
                        address + sky_signed_field(offset, 21), 0);
    } else if (opcode == RISCV_JALR) {
        riscv_jalr(rd, sky_field(word, 19, 15), insn);
    } else if (word == RISCV_ECALL) {
        insn->branch = SKY_BRANCH_SYSCALL;
    } else if (word == RISCV_SRET || word == RISCV_MRET) {
        sky_insn_indirect(insn, SKY_BRANCH_RESUME, 0);
    }
}

static bool riscv_decode(const uint8_t *bytes, size_t size, uint64_t address, struct sky_insn *insn)
{
    if (size < 2 || (bytes[0] & 0x1f) == 0x1f) /* no ratified instruction is longer than 4 bytes */
        return false;
    *insn = (struct sky_insn){.size = (bytes[0] & 3) == 3 ? 4 : 2};
    if (size < insn->size)
        return false;
    if (insn->size == 2)
        riscv_compressed(bytes[0] | bytes[1] << 8, address, insn);
    else
        riscv_full(sky_word_little(bytes), address, insn);
    return true;
}

SKY_CAPSTONE_DISASSEMBLER(riscv_disassemble, SKY_ARCH_RISCV64)

const struct sky_isa sky_isa_riscv64 = {
    .arch = SKY_ARCH_RISCV64,
    .alignment_shift = 1,
    .decode = riscv_decode,
    .disassemble = riscv_disassemble,
};
