/* Filters refuse or trap chosen calls, across exec, and SIGSYS names the address of the program. */
#include "check.h"

#include <linux/seccomp.h>

extern char after_call[];

static void emulate(HANDLER_PARAMETERS)
{
    CHECK(info->si_syscall == SYS_getpgid && info->si_call_addr == after_call);
    CHECK(SAVED(context, RIP) == (greg_t)after_call);
    SAVED(context, RAX) = 1234;
    work();
}

void test(const char *argument)
{
    if (!argument) {
        filter_system_calls((int[]){SYS_getsid}, 1, SECCOMP_RET_ERRNO | EDOM, SECCOMP_RET_ALLOW);
        filter_system_calls((int[]){SYS_getpgid}, 1, SECCOMP_RET_TRAP, SECCOMP_RET_ALLOW);
    }
    CHECK_FAILS(getsid(0), EDOM);
    handle(SIGSYS, emulate, 0);
    long result = SYS_getpgid;
    __asm__ volatile("syscall; after_call:" : "+a"(result) : "D"(0) : "rcx", "r11", "memory");
    CHECK(result == 1234);
    join(start_thread(work));
    if (!argument)
        exec_self("again");
}
