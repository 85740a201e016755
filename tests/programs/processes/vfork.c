/*
 * The child of vfork shares memory, but not signal handlers or masks, whether it exits or execs.
 * Check: counts processes -eq 21
 */
#include "check.h"

static volatile int shared;

NAMED static void child_side(int round)
{
    work();
    shared = round;
    signal(SIGUSR1, SIG_DFL);
    set_blocked(SIGUSR2, true);
    if (round % 2)
        exec_self("again");
    _exit(0);
}

NAMED static void round_trip(int round)
{
    pid_t child = vfork();
    if (child == 0)
        child_side(round);
    CHECK(shared == round && status_of(child) == 0 && !is_blocked(SIGUSR2));
    raise(SIGUSR1);
    CHECK(signals_seen == round);
}

void test(const char *argument)
{
    if (argument)
        return;
    handle(SIGUSR1, count_signal, 0);
    for (int round = 1; round <= 20; round++)
        round_trip(round);
}
