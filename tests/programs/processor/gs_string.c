/*
 * A string instruction reads through GS.
 * Gaps: no compiler produces this.
 */
#include "check.h"

#include <asm/prctl.h>

void test(const char *argument UNUSED)
{
    static long original = 11;
    long copy;
    void *from = NULL;
    void *to = &copy;
    CHECK(syscall(SYS_arch_prctl, ARCH_SET_GS, &original) == 0);
    __asm__ volatile("movsq %%gs:(%%rsi), %%es:(%%rdi)" : "+S"(from), "+D"(to)::"memory");
    CHECK(copy == 11 && from == (void *)8);
}
