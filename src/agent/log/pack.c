#include "agent/log/pack.h"

#include <cpuid.h>
#include <stdbool.h>

typedef uint64_t __attribute__((may_alias, aligned(1))) loose_word;
typedef char __attribute__((vector_size(16), may_alias)) byte_vector;
typedef short __attribute__((vector_size(16))) word_vector;

#define INLINE static inline __attribute__((always_inline))

struct packer {
    uint8_t *outcomes, *targets;
    uint64_t bits; /* those of the unfinished byte at `outcomes` */
    unsigned bit_count;
};

INLINE struct packer packer_open(const struct pack_job *job)
{
    struct packer packer = {.outcomes = job->outcomes + job->outcome_count / 8,
                            .targets = job->targets + job->target_bytes,
                            .bit_count = job->outcome_count % 8};
    packer.bits = *packer.outcomes & ((1U << packer.bit_count) - 1);
    return packer;
}

INLINE void packer_close(const struct packer *packer, struct pack_job *job)
{
    *packer->outcomes = (uint8_t)packer->bits;
    job->outcome_count = (uint32_t)(packer->outcomes - job->outcomes) * 8 + packer->bit_count;
    job->target_bytes = (uint32_t)(packer->targets - job->targets);
}

/* Appends up to 64 bits, without a branch. */
INLINE void packer_add(struct packer *packer, uint64_t bits, unsigned count)
{
    uint64_t low = packer->bits | bits << packer->bit_count;
    uint64_t high = bits >> 1 >> (63 - packer->bit_count);
    unsigned total = packer->bit_count + count;
    /* The recorder's core has read these lines last, and taking them back is slow. */
    __asm__("prefetchw 1024(%0); prefetchw 2048(%1)" : : "r"(packer->outcomes), "r"(packer->targets));
    *(loose_word *)packer->outcomes = low;
    packer->outcomes += total / 8;
    packer->bits = total >= 64 ? high : low >> (total & 56);
    packer->bit_count = total % 8;
}

INLINE uint64_t pack_skipped(const struct pack_job *job, size_t offset)
{
    return job->skipped ? job->skipped[offset / 64] : 0;
}

/* Which of the 64 bytes at `offset` belong to the log. */
INLINE uint64_t pack_valid(const struct pack_job *job, size_t offset)
{
    uint64_t valid = job->end - offset < 64 ? (1UL << (job->end - offset)) - 1 : UINT64_MAX;
    return offset ? valid : valid & ~1UL;
}

/* Gathers the top and the bottom bit of 64 bytes. */
INLINE __attribute__((target("sse2"))) void pack_masks(const uint8_t *line, uint64_t *tops,
                                                       uint64_t *bottoms)
{
    *tops = *bottoms = 0;
#pragma GCC unroll 4
    for (unsigned i = 0; i < 64; i += 16) {
        byte_vector bytes = *(const byte_vector *)(line + i);
        *tops |= (uint64_t)__builtin_ia32_pmovmskb128(bytes) << i;
        *bottoms |= (uint64_t)__builtin_ia32_pmovmskb128((byte_vector)((word_vector)bytes << 7))
                    << i;
    }
}

INLINE __attribute__((target("sse2"))) void pack_clear(uint8_t *line)
{
#pragma GCC unroll 4
    for (unsigned i = 0; i < 64; i += 16)
        *(byte_vector *)(line + i) = (byte_vector){0};
}

__attribute__((target("sse2"))) void pack_plain(void *job)
{
    struct pack_job work = *(struct pack_job *)job;
    struct packer packer = packer_open(&work);
    for (size_t offset = 0; offset < work.end; offset += 64) {
        uint8_t *line = work.log + offset;
        uint64_t tops, bits, valid = pack_valid(&work, offset);
        pack_masks(line, &tops, &bits);
        unsigned count = 64 - __builtin_clzl(valid | 1), removed = 0;
        for (uint64_t rest = tops | !offset | pack_skipped(&work, offset); rest;
             rest &= rest - 1, removed++) {
            unsigned index = __builtin_ctzl(rest);
            uint64_t below = (1UL << (index - removed)) - 1;
            bits = (bits & below) | (bits >> 1 & ~below);
            *packer.targets = line[index];
            packer.targets += line[index] >> 7;
        }
        packer_add(&packer, bits, count - removed);
        pack_clear(line);
    }
    packer_close(&packer, job);
}

__attribute__((target("sse2,bmi2,popcnt"))) void pack_bmi2(void *job)
{
    struct pack_job work = *(struct pack_job *)job;
    struct packer packer = packer_open(&work);
    for (size_t offset = 0; offset < work.end; offset += 64) {
        uint8_t *line = work.log + offset;
        uint64_t tops, bottoms;
        pack_masks(line, &tops, &bottoms);
        uint64_t outcomes = pack_valid(&work, offset) & ~(tops | pack_skipped(&work, offset));
        packer_add(&packer, __builtin_ia32_pext_di(bottoms, outcomes),
                   __builtin_popcountl(outcomes));
        if (tops) {
#pragma GCC unroll 8
            for (unsigned i = 0; i < 64; i += 8) {
                uint64_t word = *(loose_word *)(line + i), marks = word & 0x8080808080808080U;
                *(loose_word *)packer.targets = __builtin_ia32_pext_di(word, (marks >> 7) * 0xff);
                packer.targets += __builtin_popcountl(marks);
            }
        }
        pack_clear(line);
    }
    packer_close(&packer, job);
}

/* In assembly, so that only the three registers that it saves are touched. */
__attribute__((target("bmi2,popcnt"))) void pack_avx512(void *job)
{
    struct pack_job work = *(struct pack_job *)job;
    struct packer packer = packer_open(&work);
    uint8_t saved[2][64];
    uint64_t saved_mask;
    __asm__ volatile("vmovdqu64 %%zmm30, %0; vmovdqu64 %%zmm31, %1; kmovq %%k7, %2"
                     : "=m"(saved[0]), "=m"(saved[1]), "=r"(saved_mask));
    for (size_t offset = 0; offset < work.end; offset += 64) {
        uint64_t tops, bottoms;
        __asm__ volatile("vmovdqa64 (%[line]), %%zmm30\n"
                         "vpsllw $7, %%zmm30, %%zmm31\n"
                         "vpmovb2m %%zmm31, %%k7\n"
                         "kmovq %%k7, %[bottoms]\n"
                         "vpmovb2m %%zmm30, %%k7\n"
                         "kmovq %%k7, %[tops]\n"
                         "vpcompressb %%zmm30, %%zmm31%{%%k7%}\n"
                         "vmovdqu64 %%zmm31, (%[targets])\n"
                         "vpxord %%zmm31, %%zmm31, %%zmm31\n"
                         "vmovdqa64 %%zmm31, (%[line])"
                         : [tops] "=&r"(tops), [bottoms] "=&r"(bottoms)
                         : [line] "r"(work.log + offset), [targets] "r"(packer.targets)
                         : "memory");
        uint64_t outcomes = pack_valid(&work, offset) & ~(tops | pack_skipped(&work, offset));
        packer_add(&packer, __builtin_ia32_pext_di(bottoms, outcomes),
                   __builtin_popcountl(outcomes));
        packer.targets += __builtin_popcountl(tops);
    }
    __asm__ volatile("vmovdqu64 %0, %%zmm30; vmovdqu64 %1, %%zmm31; kmovq %2, %%k7"
                     :
                     : "m"(saved[0]), "m"(saved[1]), "r"(saved_mask));
    packer_close(&packer, job);
}

enum pack_path pack_best_path(void)
{
    unsigned a, b, c, d, enabled;
    __cpuid_count(7, 0, a, b, c, d);
    if (!(b & bit_BMI2))
        return PACK_PLAIN;
    __asm__("xgetbv" : "=a"(enabled), "=d"(d) : "c"(0));
    if (b & bit_AVX512BW && c & bit_AVX512VBMI2 && (enabled & 0xe0) == 0xe0)
        return PACK_AVX512;
    /* Before Zen 3, the first with VAES, AMD's pext takes hundreds of cycles. */
    bool has_vaes = c & bit_VAES;
    __cpuid(0, a, b, c, d);
    return b == signature_AMD_ebx && !has_vaes ? PACK_PLAIN : PACK_BMI2;
}
