#include "agent/log/pack.h"

#include <cpuid.h>
#include <stdbool.h>

typedef uint64_t __attribute__((may_alias, aligned(1))) loose_word;
typedef char __attribute__((vector_size(16), may_alias)) byte_vector;
typedef short __attribute__((vector_size(16))) word_vector;

#define INLINE static inline __attribute__((always_inline))

#define EACH_LINE(each, job)                                                                       \
    for (uint8_t * (each) = ((struct pack_job *)(job))->log,                                       \
                   *end = (each) + ((struct pack_job *)(job))->size;                               \
         (each) < end; (each) += 64)

struct packer {
    uint8_t *outcomes, *targets;
    uint64_t bits; /* those of the unfinished word at `outcomes` */
    uint64_t bit_count;
    const uint64_t *skipped;
    size_t skipped_step;
};

INLINE struct packer packer_open(const struct pack_job *job)
{
    static const uint64_t none;
    struct packer packer = {.outcomes = job->outcomes + (size_t)job->outcome_count / 64 * 8,
                            .targets = job->targets + job->target_bytes,
                            .bit_count = job->outcome_count % 64,
                            .skipped = job->skipped ? job->skipped : &none,
                            .skipped_step = job->skipped != NULL};
    packer.bits = *(loose_word *)packer.outcomes & ((1UL << packer.bit_count) - 1);
    return packer;
}

/* Whole lines have been packed: the unused end of the last has gone in as outcomes of 0. */
INLINE void packer_close(const struct packer *packer, struct pack_job *job)
{
    *(loose_word *)packer->outcomes = packer->bits;
    job->outcome_count =
        (packer->outcomes - job->outcomes) * 8 + packer->bit_count - -job->size % 64;
    job->target_bytes = (uint32_t)(packer->targets - job->targets);
}

/* Appends up to 64 bits. Whether they fill the word cannot be predicted, so there is no branch. */
INLINE void packer_add(struct packer *packer, uint64_t bits, uint64_t count)
{
    uint64_t high = bits >> 1 >> (~packer->bit_count & 63), total = packer->bit_count + count;
    /* The recorder's core has read these lines last, and taking them back is slow. */
    __asm__("prefetchw 1024(%0); prefetchw 2048(%1)"
            :
            : "r"(packer->outcomes), "r"(packer->targets));
    packer->bits |= bits << packer->bit_count;
    *(loose_word *)packer->outcomes = packer->bits;
    __asm__("cmp $64, %2; cmovae %1, %0" : "+r"(packer->bits) : "r"(high), "r"(total) : "cc");
    packer->outcomes += total / 64 * 8;
    packer->bit_count = total % 64;
}

INLINE uint64_t packer_next_skipped(struct packer *packer)
{
    uint64_t skipped = *packer->skipped;
    packer->skipped += packer->skipped_step;
    return skipped;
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
    struct packer packer = packer_open(job);
    EACH_LINE(line, job) {
        uint64_t tops, bits;
        pack_masks(line, &tops, &bits);
        unsigned removed = 0;
        for (uint64_t rest = tops | packer_next_skipped(&packer); rest;
             rest &= rest - 1, removed++) {
            unsigned index = __builtin_ctzl(rest);
            uint64_t below = (1UL << (index - removed)) - 1;
            bits = (bits & below) | (bits >> 1 & ~below);
            *packer.targets = line[index];
            packer.targets += line[index] >> 7;
        }
        packer_add(&packer, bits, 64 - removed);
        pack_clear(line);
    }
    packer_close(&packer, job);
}

__attribute__((target("sse2,bmi2,popcnt"))) void pack_bmi2(void *job)
{
    struct packer packer = packer_open(job);
    EACH_LINE(line, job) {
        uint64_t tops, bottoms;
        pack_masks(line, &tops, &bottoms);
        uint64_t outcomes = ~(tops | packer_next_skipped(&packer));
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

/* In assembly, so that only the registers that it saves are touched. */
__attribute__((target("bmi2,popcnt"))) void pack_avx512(void *job)
{
    struct packer packer = packer_open(job);
    uint8_t saved[3][64];
    uint64_t saved_mask;
    __asm__ volatile("vmovdqu64 %%zmm29, %0; vmovdqu64 %%zmm30, %1; vmovdqu64 %%zmm31, %2\n"
                     "kmovq %%k7, %3; vpxord %%zmm29, %%zmm29, %%zmm29"
                     : "=m"(saved[0]), "=m"(saved[1]), "=m"(saved[2]), "=r"(saved_mask));
    EACH_LINE(line, job) {
        uint64_t tops, bottoms;
        __asm__ volatile("vmovdqa64 (%[line]), %%zmm30\n"
                         "vpsllw $7, %%zmm30, %%zmm31\n"
                         "vpmovb2m %%zmm31, %%k7\n"
                         "kmovq %%k7, %[bottoms]\n"
                         "vpmovb2m %%zmm30, %%k7\n"
                         "kmovq %%k7, %[tops]\n"
                         "vpcompressb %%zmm30, %%zmm31%{%%k7%}\n"
                         "vmovdqu64 %%zmm31, (%[targets])\n"
                         "vmovdqa64 %%zmm29, (%[line])"
                         : [tops] "=&r"(tops), [bottoms] "=&r"(bottoms)
                         : [line] "r"(line), [targets] "r"(packer.targets)
                         : "memory");
        uint64_t outcomes = ~(tops | packer_next_skipped(&packer));
        packer_add(&packer, __builtin_ia32_pext_di(bottoms, outcomes),
                   __builtin_popcountl(outcomes));
        packer.targets += __builtin_popcountl(tops);
    }
    __asm__ volatile("vmovdqu64 %0, %%zmm29; vmovdqu64 %1, %%zmm30; vmovdqu64 %2, %%zmm31\n"
                     "kmovq %3, %%k7"
                     :
                     : "m"(saved[0]), "m"(saved[1]), "m"(saved[2]), "r"(saved_mask));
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
