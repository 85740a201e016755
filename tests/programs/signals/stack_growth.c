/* A signal frame makes the main stack grow, as a push would. */
#include "check.h"

void test(const char *argument UNUSED)
{
    handle(SIGUSR1, count_signal, 0);
    for (long depth = 1 << 20; depth < 4 << 20; depth += 100000) {
        long result = SYS_kill;
        __asm__ volatile("sub %1, %%rsp; syscall; add %1, %%rsp"
                         : "+a"(result)
                         : "r"(depth), "D"(getpid()), "S"(SIGUSR1)
                         : "rcx", "r11", "memory");
    }
    CHECK(signals_seen == 32);
}
