/*
 * A filter kills the process at any system call that the program itself does not make.
 * Gaps: the filter may forbid what the tracer needs.
 */
#include "check.h"

#include <linux/seccomp.h>

void test(const char *argument UNUSED)
{
    const int allowed[] = {SYS_write, SYS_exit_group};
    filter_system_calls(allowed, 2, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
    char text[32];
    for (int i = 0; i < 100000; i++) {
        snprintf(text, sizeof text, "%x", i);
        work();
    }
}
