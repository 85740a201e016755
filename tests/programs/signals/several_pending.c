/*
 * Signals that are unblocked together nest, so the handler of the last one runs first.
 * Check: matches_stepper
 */
#include "check.h"

static volatile int order[3];

static void note(HANDLER_PARAMETERS)
{
    order[signals_seen++] = number;
    work();
}

void test(const char *argument UNUSED)
{
    const int signals[] = {SIGHUP, SIGUSR1, SIGTERM};
    for (int i = 0; i < 3; i++) {
        handle(signals[i], note, 0);
        set_blocked(signals[i], true);
        raise(signals[i]);
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    CHECK(signals_seen == 3 && order[0] == SIGTERM && order[1] == SIGUSR1 && order[2] == SIGHUP);
}
