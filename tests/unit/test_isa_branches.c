/* The branch decoders of the fixed-width sets. The words come from the GNU assembler. */
#include "isa/isa.h"
#include "unit.h"

#define AT 0x10000000

enum {
    NONE = SKY_BRANCH_NONE,
    JUMP = SKY_BRANCH_JUMP,
    CALL = SKY_BRANCH_CALL,
    RETURN = SKY_BRANCH_RETURN,
    SYSCALL = SKY_BRANCH_SYSCALL,
    RESUME = SKY_BRANCH_RESUME,
    IF = SKY_INSN_CONDITIONAL,
    INDIRECT = SKY_INSN_INDIRECT,
    SLOT = SKY_INSN_DELAYED,
    ANNULS = SKY_INSN_ANNULS,
};

static const struct sample {
    enum sky_arch arch;
    uint32_t word;
    int branch, flags;
    int64_t distance;
} samples[] = {
    {SKY_ARCH_AARCH64, 0x16000000, JUMP, 0, -0x8000000},          /* b */
    {SKY_ARCH_AARCH64, 0x95ffffff, CALL, 0, 0x7fffffc},           /* bl */
    {SKY_ARCH_AARCH64, 0x54800001, JUMP, IF, -0x100000},          /* b.ne */
    {SKY_ARCH_AARCH64, 0x357fffe1, JUMP, IF, 0xffffc},            /* cbnz w1 */
    {SKY_ARCH_AARCH64, 0xb6fc0002, JUMP, IF, -0x8000},            /* tbz x2, 63 */
    {SKY_ARCH_AARCH64, 0xd61f0060, JUMP, INDIRECT, 0},            /* br x3 */
    {SKY_ARCH_AARCH64, 0xd71f0864, JUMP, INDIRECT, 0},            /* braa x3, x4 */
    {SKY_ARCH_AARCH64, 0xd63f087f, CALL, INDIRECT, 0},            /* blraaz x3 */
    {SKY_ARCH_AARCH64, 0xd65f0fff, RETURN, INDIRECT, 0},          /* retab */
    {SKY_ARCH_AARCH64, 0xd69f03e0, RESUME, INDIRECT, 0},          /* eret */
    {SKY_ARCH_AARCH64, 0xd4000001, SYSCALL, 0, 0},                /* svc 0 */
    {SKY_ARCH_AARCH64, 0xd4200020, NONE, 0, 0},                   /* brk 1 */
    {SKY_ARCH_SPARC64, 0x10a00000, JUMP, SLOT, -0x800000},        /* ba */
    {SKY_ARCH_SPARC64, 0x306bffff, JUMP, 0, 0xffffc},             /* ba,a %xcc */
    {SKY_ARCH_SPARC64, 0x00800004, NONE, 0, 0},                   /* bn */
    {SKY_ARCH_SPARC64, 0x20800004, JUMP, 0, 8},                   /* bn,a */
    {SKY_ARCH_SPARC64, 0x32800004, JUMP, IF | SLOT | ANNULS, 16}, /* bne,a */
    {SKY_ARCH_SPARC64, 0x06e84000, JUMP, IF | SLOT, -0x20000},    /* brlz %g1 */
    {SKY_ARCH_SPARC64, 0x0f6fffff, JUMP, IF | SLOT, -4},          /* fbu %fcc2 */
    {SKY_ARCH_SPARC64, 0x32f06003, JUMP, IF, -0x800},             /* cxbne %g1, 3 */
    {SKY_ARCH_SPARC64, 0x7fffff00, CALL, SLOT, -0x400},           /* call */
    {SKY_ARCH_SPARC64, 0x9fc04000, CALL, INDIRECT | SLOT, 0},     /* call %g1 */
    {SKY_ARCH_SPARC64, 0x81c3e008, RETURN, INDIRECT | SLOT, 0},   /* retl */
    {SKY_ARCH_SPARC64, 0x81c04000, JUMP, INDIRECT | SLOT, 0},     /* jmp %g1 */
    {SKY_ARCH_SPARC64, 0x81cfe008, RETURN, INDIRECT | SLOT, 0},   /* return %i7+8 */
    {SKY_ARCH_SPARC64, 0x83f00000, RESUME, INDIRECT, 0},          /* retry */
    {SKY_ARCH_SPARC64, 0x91d0206d, SYSCALL, 0, 0},                /* ta 0x6d */
    {SKY_ARCH_PPC64LE, 0x4a000000, JUMP, 0, -0x2000000},          /* b */
    {SKY_ARCH_PPC64LE, 0x49fffffd, CALL, 0, 0x1fffffc},           /* bl */
    {SKY_ARCH_PPC64LE, 0x48000102, JUMP, 0, 0x100 - AT},          /* ba 0x100 */
    {SKY_ARCH_PPC64LE, 0x42008000, JUMP, IF, -0x8000},            /* bdnz */
    {SKY_ARCH_PPC64LE, 0x429f0005, JUMP, 0, 4},                   /* bcl 20,31 */
    {SKY_ARCH_PPC64LE, 0x4d820020, RETURN, IF | INDIRECT, 0},     /* beqlr */
    {SKY_ARCH_PPC64LE, 0x4e800021, CALL, INDIRECT, 0},            /* blrl */
    {SKY_ARCH_PPC64LE, 0x4c820420, JUMP, IF | INDIRECT, 0},       /* bnectr */
    {SKY_ARCH_PPC64LE, 0x4e800421, CALL, INDIRECT, 0},            /* bctrl */
    {SKY_ARCH_PPC64LE, 0x44000001, SYSCALL, 0, 0},                /* scv 0 */
    {SKY_ARCH_PPC64LE, 0x4c000024, RESUME, INDIRECT, 0},          /* rfid */
    {SKY_ARCH_PPC64LE, 0x4c00012c, NONE, 0, 0},                   /* isync */
    {SKY_ARCH_RISCV64, 0xd56550ef, CALL, 0, -0xaaaaa},            /* jal */
    {SKY_ARCH_RISCV64, 0x5545506f, JUMP, 0, 0x55554},             /* j */
    {SKY_ARCH_RISCV64, 0xd4b56b63, JUMP, IF, -0xaaa},             /* bltu a0, a1 */
    {SKY_ARCH_RISCV64, 0x2ab555e3, JUMP, IF, 0xaaa},              /* bge a0, a1 */
    {SKY_ARCH_RISCV64, 0x0000b46d, JUMP, 0, -0x556},              /* c.j */
    {SKY_ARCH_RISCV64, 0x0000ae0d, JUMP, 0, 0x332},               /* c.j */
    {SKY_ARCH_RISCV64, 0x0000f939, JUMP, IF, -0xaa},              /* c.bnez a0 */
    {SKY_ARCH_RISCV64, 0x0000c571, JUMP, IF, 0xcc},               /* c.beqz a0 */
    {SKY_ARCH_RISCV64, 0x00008082, RETURN, INDIRECT, 0},          /* c.jr ra */
    {SKY_ARCH_RISCV64, 0x00009782, CALL, INDIRECT, 0},            /* c.jalr a5 */
    {SKY_ARCH_RISCV64, 0x000e0367, JUMP, INDIRECT, 0},            /* jalr t1, t3 */
    {SKY_ARCH_RISCV64, 0x00009002, NONE, 0, 0},                   /* c.ebreak */
    {SKY_ARCH_RISCV64, 0x00000073, SYSCALL, 0, 0},                /* ecall */
    {SKY_ARCH_RISCV64, 0x10200073, RESUME, INDIRECT, 0},          /* sret */
};

static void decodes_each_form(void **state)
{
    (void)state;
    for (const struct sample *sample = samples; sample < samples + SKY_COUNT_OF(samples);
         sample++) {
        const struct sky_isa *isa = sky_isa_find(sample->arch);
        uint32_t word =
            sample->arch == SKY_ARCH_SPARC64 ? __builtin_bswap32(sample->word) : sample->word;
        const uint8_t *bytes = (const uint8_t *)&word;
        struct sky_insn insn;
        assert_true(isa->decode(bytes, sizeof word, AT, &insn));
        bool direct = (insn.branch == JUMP || insn.branch == CALL) && !(insn.flags & INDIRECT);
        if (insn.branch != sample->branch || insn.flags != sample->flags ||
            (direct && insn.target != AT + (uint64_t)sample->distance))
            fail_msg("%s: %08x", sky_arch_name(sample->arch), sample->word);
        assert_false(isa->decode(bytes, insn.size - 1, AT, &insn));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(decodes_each_form)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
