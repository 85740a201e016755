/* Tight vector loops over cached data. They use AVX-512 where the processor has it. */
#include <stdint.h>
#include <stdio.h>

#define VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))

enum {
    LENGTH = 2048,
    ROUNDS = 1000000
};

static uint32_t state[LENGTH];
static float level[LENGTH];

VECTORISED static void scramble(void)
{
    for (int i = 0; i < LENGTH; i++)
        state[i] = (state[i] ^ state[i] >> 15) * 0x2c1b3c6dU + 1;
}

VECTORISED static void blend(void)
{
    for (int i = 0; i < LENGTH; i++)
        level[i] = level[i] * .5F + (float)(int)(state[i] >> 24);
}

VECTORISED static uint32_t count_above(float limit)
{
    uint32_t count = 0;
    for (int i = 0; i < LENGTH; i++)
        count += level[i] > limit;
    return count;
}

int main(void)
{
    uint64_t total = 0;
    for (int i = 0; i < LENGTH; i++)
        state[i] = (uint32_t)i;
    for (int round = 0; round < ROUNDS; round++) {
        scramble();
        blend();
        total += count_above(300);
    }
    printf("%lu\n", total);
    return 0;
}
