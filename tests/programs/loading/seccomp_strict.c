/*
 * Strict mode allows read, write, exit and sigreturn, and not even rdtsc.
 * Gaps: the mode forbids what the tracer needs.
 */
#include "check.h"

#include <linux/seccomp.h>

void test(const char *argument UNUSED)
{
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) != 0)
        skip("already under a seccomp filter");
    for (int i = 0; i < 100000; i++)
        work();
    CHECK(write(STDOUT_FILENO, "ok\n", 3) == 3);
    syscall(SYS_exit, 0);
}
