/*
 * Many short processes run two at a time, and half of them exec. The argument is their number.
 * Check: counts processes -eq 61
 */
#include "check.h"

static void exec_and_leave(void)
{
    exec_self("leave");
}

void test(const char *argument)
{
    if (argument && strcmp(argument, "leave") == 0)
        _exit(3);
    for (int count = argument ? atoi(argument) : 60; count > 0; count -= 2) {
        pid_t other = start_child(exec_and_leave);
        CHECK(run_child(work) == 0 && status_of(other) == 3);
    }
}
