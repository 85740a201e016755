/* Exec keeps the mask, ignored and pending signals, and drops handlers and the alternate stack. */
#include "check.h"

static void check_inheritance(void)
{
    sigset_t pending;
    stack_t stack;
    CHECK(is_blocked(SIGSEGV) && is_blocked(SIGUSR2) && !is_blocked(SIGUSR1));
    CHECK(sigpending(&pending) == 0 && sigismember(&pending, SIGUSR2));
    CHECK(signal(SIGBUS, SIG_DFL) == SIG_IGN && signal(SIGSEGV, SIG_DFL) == SIG_IGN);
    CHECK(signal(SIGUSR1, SIG_DFL) == SIG_DFL);
    CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_flags == SS_DISABLE);
}

static void exec_in_handler(HANDLER_PARAMETERS)
{
    exec_self("again");
}

void test(const char *argument)
{
    if (argument) {
        check_inheritance();
        return;
    }
    use_signal_stack(0);
    signal(SIGBUS, SIG_IGN);
    signal(SIGSEGV, SIG_IGN);
    set_blocked(SIGSEGV, true);
    set_blocked(SIGUSR2, true);
    raise(SIGUSR2);
    handle(SIGUSR1, exec_in_handler, SA_NODEFER | SA_ONSTACK);
    raise(SIGUSR1);
}
