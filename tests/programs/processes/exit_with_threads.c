/*
 * The process exits while one thread spins and one sleeps. What they did before is in the trace.
 * Check: counts threads -eq 3
 */
#include "check.h"

static volatile int spinning;
static volatile pid_t sleeper;

static void spin(void)
{
    for (int i = 0; i < 100; i++)
        work();
    for (spinning = 1;;)
        __asm__ volatile("pause");
}

static void sleep_forever(void)
{
    sleeper = gettid();
    pause();
}

void test(const char *argument UNUSED)
{
    start_thread(spin);
    start_thread(sleep_forever);
    while (!spinning || !sleeper)
        sched_yield();
    wait_until_blocked_in(sleeper, SYS_pause);
}
