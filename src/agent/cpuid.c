#include <cpuid.h>

#include "agent/emulate.h"

struct leaf {
    uint32_t a, b, c, d;
};

/* Whatever Zydis 4.0 cannot decode; and transactions, which always abort. */
static void hide_untraceable(struct leaf *leaf, uint32_t number, uint32_t part)
{
    enum {
        /* AVX-VNNI, AVX512-BF16 and the fast string operations. */
        KNOWN_IN_PART_1 = 0x1c30,
        AMX_INFORMATION = 0x1e,
        AVX10_INFORMATION = 0x24
    };
    if (number == 7 && part == 0)
        leaf->b &= ~(bit_HLE | bit_RTM);
    else if (number == 7 && part == 1)
        *leaf = (struct leaf){.a = leaf->a & KNOWN_IN_PART_1};
    else if (number == AVX10_INFORMATION || (number == AMX_INFORMATION && part))
        *leaf = (struct leaf){0};
}

/*
 * One made-up processor for each level of the x86-64 ABI. glibc chooses its routines, and their
 * thresholds, by vendor, model and cache sizes as well as by features, so those are fixed too.
 */
static struct leaf pinned_leaf(struct leaf real, uint32_t number, uint32_t part, unsigned level)
{
    uint32_t v3 = level >= 3 ? UINT32_MAX : 0, v4 = level >= 4 ? UINT32_MAX : 0;
    const uint32_t signature = 0x00800f12;
    const uint32_t basic = 0x078bfbff; /* from the FPU to SSE2 */
    switch (number) {
    case 0:
    case 0x80000000:
        return (struct leaf){number ? 0x80000008 : 0xd, signature_AMD_ebx, signature_AMD_ecx,
                             signature_AMD_edx};
    case 1:
        return (struct leaf){
            signature, 0x800,
            bit_SSE3 | bit_SSSE3 | bit_CMPXCHG16B | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT |
                (v3 & (bit_FMA | bit_MOVBE | bit_XSAVE | bit_OSXSAVE | bit_AVX | bit_F16C)),
            basic};
    case 7:
        return (struct leaf){.b = part ? 0
                                       : (v3 & (bit_BMI | bit_AVX2 | bit_BMI2)) |
                                             (v4 & (bit_AVX512F | bit_AVX512DQ | bit_AVX512CD |
                                                    bit_AVX512BW | bit_AVX512VL))};
    case 0xd: /* the sizes of the saved state must be true */
        return part == 1 || !v3 ? (struct leaf){0} : real;
    case 0x80000001:
        return (struct leaf){signature, 0, bit_LAHF_LM | (v3 & bit_LZCNT),
                             bit_LM | 1 << 20 | 1 << 11};
    case 0x80000005: /* 32 KiB each for data and instructions */
        return (struct leaf){.c = 0x20080140, .d = 0x20080140};
    case 0x80000006: /* 512 KiB, then 8 MiB */
        return (struct leaf){.c = 0x02006140, .d = 0x00408140};
    case 0x80000008:
        return (struct leaf){.a = 0x3030};
    default:
        return (struct leaf){0};
    }
}

void emulate_cpuid(struct registers *regs)
{
    uint32_t number = regs->gpr[RAX], part = regs->gpr[RCX];
    struct leaf leaf;
    __cpuid_count(number, part, leaf.a, leaf.b, leaf.c, leaf.d);
    if (space.options.cpu_level)
        leaf = pinned_leaf(leaf, number, part, space.options.cpu_level);
    else
        hide_untraceable(&leaf, number, part);
    regs->gpr[RAX] = leaf.a;
    regs->gpr[RBX] = leaf.b;
    regs->gpr[RCX] = leaf.c;
    regs->gpr[RDX] = leaf.d;
}
