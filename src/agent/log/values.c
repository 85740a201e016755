#include "agent/log/values.h"

typedef signed char __attribute__((vector_size(16), may_alias)) signed_bytes;
typedef char __attribute__((vector_size(16))) plain_bytes;
typedef uint16_t __attribute__((may_alias, aligned(1))) loose_pair;

/* Turns the first `count` values into their differences. Their tags are from tags[1] on. */
static void values_predict(struct data_log *log, size_t count)
{
    log->tags[0] = (uint8_t)log->model.last_tag;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        uint64_t *last = &log->model.last[*(const loose_pair *)(log->tags + i)]; /* the context */
        uint64_t value = log->values[i];
        log->values[i] = value - *last;
        *last = value;
    }
    log->model.last_tag = log->tags[count];
}

static uint8_t *values_put(const struct data_log *log, size_t from, size_t to, uint8_t *at)
{
    for (size_t i = from; i < to; i++)
        at = sky_put_value(at, log->values[i], log->tags[1 + i] == SKY_DATA_FORGET);
    return at;
}

/* Outcomes are 0 and 1, and the bytes of targets are negative. */
__attribute__((target("sse2"))) static uint64_t values_find_tags(const uint8_t *line)
{
    uint64_t tagged = 0;
#pragma GCC unroll 4
    for (unsigned i = 0; i < 64; i += 16) {
        signed_bytes bytes = *(const signed_bytes *)(line + i);
        tagged |= (uint64_t)__builtin_ia32_pmovmskb128((plain_bytes)(bytes > 1)) << i;
    }
    return tagged;
}

__attribute__((target("sse2"))) void values_encode_plain(void *argument)
{
    struct values_job *job = argument;
    struct data_log *log = job->log;
    size_t count = 0;
    for (size_t offset = 0, end = job->end; offset < end; offset += 64) {
        uint64_t rest = log->tagged[offset / 64] = values_find_tags(log->bytes + offset);
        for (; rest; rest &= rest - 1) {
            size_t index = offset + __builtin_ctzll(rest);
            log->values[count++] = log->values[index];
            log->tags[count] = log->bytes[index];
        }
    }
    values_predict(log, count);
    job->at = values_put(log, 0, count, job->at);
}

/* The rest is in assembly, so that only the registers that it saves are touched. */

/* Moves the tags and their values to the front, and returns their number. */
__attribute__((target("popcnt"))) static size_t values_gather(struct data_log *log, size_t end)
{
    size_t count = 0;
    __asm__ volatile("vpbroadcastb %k0, %%zmm24" : : "r"(1));
    for (size_t offset = 0; offset < end; offset += 64) {
        uint64_t tagged;
        __asm__ volatile("vmovdqa64 (%[line]), %%zmm31\n"
                         "vpcmpgtb %%zmm24, %%zmm31, %%k7\n"
                         "kmovq %%k7, %[tagged]\n"
                         "vpcompressb %%zmm31, %%zmm31%{%%k7%}\n"
                         "vmovdqu64 %%zmm31, (%[tags])"
                         : [tagged] "=&r"(tagged)
                         : [line] "r"(log->bytes + offset), [tags] "r"(log->tags + 1 + count)
                         : "memory");
        log->tagged[offset / 64] = tagged;
#pragma GCC unroll 8
        for (unsigned i = 0; i < 64; i += 8) {
            __asm__ volatile("vmovdqa64 %[from], %%zmm31\n"
                             "vpcompressq %%zmm31, %%zmm31%{%%k7%}\n"
                             "vmovdqu64 %%zmm31, %[to]\n"
                             "kshiftrq $8, %%k7, %%k7"
                             : [to] "=m"(log->values[count])
                             : [from] "m"(log->values[offset + i])
                             : "memory");
            count += __builtin_popcount((uint8_t)(tagged >> i));
        }
    }
    return count;
}

/* As sky_put_value(), eight at a time. */
__attribute__((target("popcnt"))) static uint8_t *values_put_wide(const struct data_log *log,
                                                                  size_t count, uint8_t *at)
{
#define SEVEN(n) n, n, n, n, n, n, n
#define EIGHT(n) n, SEVEN(n)
    /* The further bytes of a code, by its leading zeros. The other bytes of a lane look up 0. */
    static const _Alignas(64) uint8_t further[64] = {
        SEVEN(0), SEVEN(7), SEVEN(6), SEVEN(5), SEVEN(4), SEVEN(3), SEVEN(2), SEVEN(1), EIGHT(0)};
    static const _Alignas(16) uint8_t spread[16] = {EIGHT(0), EIGHT(8)};
#undef EIGHT
#undef SEVEN
    __asm__ volatile("vpbroadcastq %0, %%zmm24\n"
                     "vpbroadcastq %1, %%zmm25\n"
                     "vpbroadcastq %2, %%zmm26\n"
                     "vpbroadcastq %3, %%zmm27\n"
                     "vmovdqa64 %4, %%zmm28\n"
                     "vbroadcasti32x4 %5, %%zmm29"
                     :
                     : "r"(1UL), "r"((uint64_t)SKY_DATA_FORGET), "r"(UINT64_MAX << 55),
                       "r"(0x0706050403020100UL), "m"(further), "m"(spread));
    _Static_assert(SKY_DATA_FORGET == 2, "it doubles as its own flag bit");
    size_t i = 0;
    for (; i + 8 <= count; i += 8) {
        uint64_t used;
        unsigned too_large;
        __asm__ volatile("vpmovzxbq %[tags], %%zmm30\n"
                         "vpcmpeqq %%zmm25, %%zmm30, %%k6\n"
                         "vmovdqa64 %[values], %%zmm31\n"
                         "vpsraq $63, %%zmm31, %%zmm30\n"
                         "vpaddq %%zmm31, %%zmm31, %%zmm31\n"
                         "vpxorq %%zmm30, %%zmm31, %%zmm31\n" /* folded */
                         "vptestmq %%zmm26, %%zmm31, %%k7\n"
                         "kmovw %%k7, %[too_large]\n"
                         "vpsllq $2, %%zmm31, %%zmm31\n"
                         "vporq %%zmm24, %%zmm31, %%zmm31\n"
                         "vporq %%zmm25, %%zmm31, %%zmm31%{%%k6%}\n" /* the code */
                         "vplzcntq %%zmm31, %%zmm30\n"
                         "vpermb %%zmm28, %%zmm30, %%zmm30\n"
                         "vpsllvq %%zmm30, %%zmm31, %%zmm31\n"
                         "vpshufb %%zmm29, %%zmm30, %%zmm30\n"
                         "vpcmpleub %%zmm30, %%zmm27, %%k7\n"
                         "kmovq %%k7, %[used]\n"
                         "vpcompressb %%zmm31, %%zmm31%{%%k7%}\n"
                         "vmovdqu64 %%zmm31, (%[at])"
                         : [used] "=&r"(used), [too_large] "=&r"(too_large)
                         : [tags] "m"(log->tags[1 + i]), [values] "m"(log->values[i]), [at] "r"(at)
                         : "memory");
        if (__builtin_expect(too_large, 0))
            at = values_put(log, i, i + 8, at);
        else
            at += __builtin_popcountll(used);
    }
    return values_put(log, i, count, at);
}

void values_encode_avx512(void *argument)
{
    struct values_job *job = argument;
    uint8_t saved[8][64];
    uint64_t masks[2];
    __asm__ volatile(".irp n, 24, 25, 26, 27, 28, 29, 30, 31\n"
                     "vmovdqu64 %%zmm\\n, 64 * (\\n - 24)(%2)\n"
                     ".endr\n"
                     "kmovq %%k6, %0; kmovq %%k7, %1"
                     : "=&r"(masks[0]), "=&r"(masks[1])
                     : "r"(saved)
                     : "memory");
    size_t count = values_gather(job->log, job->end);
    values_predict(job->log, count);
    job->at = values_put_wide(job->log, count, job->at);
    __asm__ volatile(".irp n, 24, 25, 26, 27, 28, 29, 30, 31\n"
                     "vmovdqu64 64 * (\\n - 24)(%2), %%zmm\\n\n"
                     ".endr\n"
                     "kmovq %0, %%k6; kmovq %1, %%k7"
                     :
                     : "r"(masks[0]), "r"(masks[1]), "r"(saved)
                     : "memory");
}
