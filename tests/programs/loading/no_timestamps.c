/* A program may make rdtsc fault, and then only its own rdtsc does. */
#include "check.h"

static void read_counter(void)
{
    __asm__ volatile("rdtsc" ::: "rax", "rdx");
}

void test(const char *argument UNUSED)
{
    CHECK(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0);
    CHECK(getppid() > 0 && fault_of(read_counter).signal == SIGSEGV);
    work();
    CHECK(prctl(PR_SET_TSC, PR_TSC_ENABLE) == 0 && fault_of(read_counter).signal == 0);
}
