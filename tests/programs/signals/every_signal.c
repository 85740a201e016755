/* Every signal can be handled, waited for and read from a signalfd: the tracer keeps none. */
#include "check.h"

#include <sys/signalfd.h>

static void try_signal(int signal)
{
    int before = signals_seen;
    handle(signal, count_signal, 0);
    CHECK(raise(signal) == 0 && signals_seen == before + 1);

    sigset_t set = only(signal);
    set_blocked(signal, true);
    CHECK(raise(signal) == 0 && sigwaitinfo(&set, NULL) == signal);

    struct signalfd_siginfo info;
    int file = signalfd(-1, &set, SFD_NONBLOCK);
    CHECK(kill(getpid(), signal) == 0 && read(file, &info, sizeof info) == sizeof info);
    CHECK(info.ssi_signo == (unsigned)signal && close(file) == 0);
    set_blocked(signal, false);
    CHECK(signals_seen == before + 1);
}

void test(const char *argument UNUSED)
{
    for (int signal = 1; signal <= SIGRTMAX; signal++)
        if (signal != SIGKILL && signal != SIGSTOP && (signal <= SIGSYS || signal >= SIGRTMIN))
            try_signal(signal);
}
