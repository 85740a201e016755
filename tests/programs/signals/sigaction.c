/*
 * sigaction reads back what was set, checks its arguments, and honours its flags and mask.
 * Check: matches_stepper
 */
#include "check.h"

static volatile int depth, deepest;

static void nest(HANDLER_PARAMETERS)
{
    CHECK(is_blocked(SIGSEGV) && !sigismember(&((ucontext_t *)context)->uc_sigmask, SIGUSR2));
    if (++depth > deepest)
        deepest = depth;
    if (++signals_seen < 5)
        raise(number);
    depth--;
}

static int nesting_with(int flags)
{
    struct sigaction action = {.sa_sigaction = nest, .sa_flags = flags, .sa_mask = only(SIGSEGV)};
    struct sigaction back;
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && sigaction(SIGUSR1, NULL, &back) == 0);
    CHECK(back.sa_sigaction == nest && (back.sa_flags & ~0x4000000 /* SA_RESTORER */) == flags);
    CHECK(sigismember(&back.sa_mask, SIGSEGV) && !sigismember(&back.sa_mask, SIGUSR2));
    signals_seen = deepest = 0;
    raise(SIGUSR1);
    CHECK(signals_seen == 5 && !is_blocked(SIGSEGV));
    return deepest;
}

void test(const char *argument UNUSED)
{
    CHECK(nesting_with(SA_SIGINFO) == 1 && nesting_with(SA_SIGINFO | SA_NODEFER) == 5);

    handle(SIGUSR2, count_signal, SA_RESETHAND);
    raise(SIGUSR2);
    CHECK(signals_seen == 6 && signal(SIGUSR2, SIG_IGN) == SIG_DFL);

    long raw[4] = {(long)SIG_IGN};
    CHECK_FAILS(syscall(SYS_rt_sigaction, SIGKILL, raw, NULL, 8), EINVAL);
    CHECK_FAILS(syscall(SYS_rt_sigaction, 65, raw, NULL, 8), EINVAL);
    CHECK_FAILS(syscall(SYS_rt_sigaction, 0, NULL, raw, 8), EINVAL);
    CHECK_FAILS(syscall(SYS_rt_sigaction, SIGUSR1, raw, NULL, 4), EINVAL);
    CHECK_FAILS(syscall(SYS_rt_sigaction, SIGUSR1, 8, NULL, 8), EFAULT);
    CHECK_FAILS(syscall(SYS_rt_sigaction, SIGSEGV, NULL, 8, 8), EFAULT);
    CHECK_FAILS(syscall(SYS_rt_sigprocmask, 77, raw, NULL, 8), EINVAL);
    CHECK_FAILS(syscall(SYS_rt_sigprocmask, SIG_BLOCK, 8, NULL, 8), EFAULT);
    CHECK_FAILS(syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, 8, 8), EFAULT);
}
