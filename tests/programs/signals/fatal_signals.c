/* Each default action that kills gives its own status, and the trace keeps what ran before. */
#include "check.h"

static int chosen;

static void die(void)
{
    raise(chosen);
}

static void write_to_closed_pipe(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0 && close(ends[0]) == 0);
    CHECK(write(ends[1], "x", 1) == 1);
}

static void spin_until_alarm(void)
{
    set_timer(2000);
    for (;;)
        __asm__ volatile("pause");
}

void test(const char *argument UNUSED)
{
    const int signals[] = {SIGTERM, SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGSYS, SIGUSR1, SIGRTMAX};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
        chosen = signals[i];
        CHECK(run_child(die) == 128 + chosen);
    }
    CHECK(run_child(abort) == 128 + SIGABRT);
    signal(SIGPIPE, SIG_DFL);
    CHECK(run_child(write_to_closed_pipe) == 128 + SIGPIPE);
    CHECK(run_child(spin_until_alarm) == 128 + SIGALRM);
}
