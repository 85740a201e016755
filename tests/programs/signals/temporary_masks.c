/*
 * Calls that wait with a temporary mask run the handler under it, then bring the old mask back.
 * Check: matches_stepper
 */
#include "check.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

static void inspect(HANDLER_PARAMETERS)
{
    const sigset_t *saved = &((ucontext_t *)context)->uc_sigmask;
    CHECK(is_blocked(SIGSEGV) && !is_blocked(SIGUSR2));
    CHECK(sigismember(saved, SIGUSR2) && sigismember(saved, SIGUSR1));
    CHECK(!sigismember(saved, SIGSEGV) && SAVED(context, RAX) == -EINTR);
    count_signal(number, info, context);
}

static int wait_with(int way, const sigset_t *mask)
{
    struct epoll_event event;
    switch (way) {
    case 0:
        return sigsuspend(mask);
    case 1:
        return ppoll(NULL, 0, NULL, mask);
    case 2:
        return pselect(0, NULL, NULL, NULL, NULL, mask);
    default:
        return epoll_pwait(epoll_create1(0), &event, 1, -1, mask);
    }
}

void test(const char *argument UNUSED)
{
    sigset_t temporary = only(SIGSEGV);
    handle(SIGUSR1, inspect, SA_RESTART);
    set_blocked(SIGUSR1, true);
    set_blocked(SIGUSR2, true);
    for (int way = 0; way < 4; way++) {
        raise(SIGUSR1);
        CHECK_FAILS(wait_with(way, &temporary), EINTR);
        CHECK(signals_seen == way + 1);
        CHECK(is_blocked(SIGUSR1) && is_blocked(SIGUSR2) && !is_blocked(SIGSEGV));
    }
    CHECK_FAILS(syscall(SYS_rt_sigsuspend, 8, 8), EFAULT);
}
