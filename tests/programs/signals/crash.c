/*
 * The trace of a crash ends just before the faulting instruction, and names the signal.
 * Status: 139
 * Check: ends_at last_good
 * Check: lists_in_order SEGV
 * Check: chain_is "^crash (test )?main "
 */
#include "check.h"

NAMED static void crash(void)
{
    __asm__ volatile("xor %%eax, %%eax; last_good: inc %%eax; mov %%eax, (%%rax)" ::: "rax");
}

void test(const char *argument UNUSED)
{
    for (int i = 0; i < 100000; i++)
        work();
    crash();
    work();
}
