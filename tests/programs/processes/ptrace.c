/*
 * A program debugs its own child: through an exec, a read of its memory and a single step.
 * Gaps: a process has only one ptracer.
 */
#include "check.h"

#include <sys/ptrace.h>
#include <sys/user.h>

static volatile long secret;

static void be_debugged(void)
{
    secret = 42;
    CHECK(ptrace(PTRACE_TRACEME, 0, 0, 0) == 0);
    raise(SIGUSR1);
    CHECK(secret == 43);
    exec_self("debugged");
}

static void expect_stop(pid_t child, int signal)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child && WIFSTOPPED(status) && WSTOPSIG(status) == signal);
}

void test(const char *argument)
{
    if (argument)
        _exit(7);
    pid_t child = start_child(be_debugged);
    expect_stop(child, SIGUSR1);
    CHECK(ptrace(PTRACE_PEEKDATA, child, &secret, 0) == 42);
    CHECK(ptrace(PTRACE_POKEDATA, child, &secret, 43) == 0);
    ptrace(PTRACE_CONT, child, 0, 0);
    expect_stop(child, SIGTRAP);

    struct user_regs_struct before;
    struct user_regs_struct after;
    ptrace(PTRACE_GETREGS, child, 0, &before);
    ptrace(PTRACE_SINGLESTEP, child, 0, 0);
    expect_stop(child, SIGTRAP);
    ptrace(PTRACE_GETREGS, child, 0, &after);
    CHECK(after.rip > before.rip && after.rip <= before.rip + 15);
    ptrace(PTRACE_DETACH, child, 0, 0);
    CHECK(status_of(child) == 7);
}
