/* A parent sees its child stop, continue and die, across an exec, and sees no other child. */
#include "check.h"

static void stop_twice(void)
{
    raise(SIGSTOP);
    exec_self("child");
}

static void expect_stop(pid_t child)
{
    int status;
    CHECK(waitpid(-1, &status, WUNTRACED | __WALL) == child && WIFSTOPPED(status));
    CHECK(WSTOPSIG(status) == SIGSTOP && kill(child, SIGCONT) == 0);
}

void test(const char *argument)
{
    if (argument) {
        raise(SIGSTOP);
        work();
        raise(SIGTERM);
    }
    CHECK_FAILS(waitpid(-1, NULL, WNOHANG | __WALL), ECHILD);
    pid_t child = start_child(stop_twice);
    expect_stop(child);
    expect_stop(child);
    CHECK(status_of(child) == 128 + SIGTERM);
    CHECK_FAILS(waitpid(-1, NULL, WNOHANG | __WALL), ECHILD);
}
