/*
 * The program stays single-threaded for unshare, and its child is process 1 of a new namespace.
 * Gaps: an exec in another PID namespace may be out of reach.
 */
#include "check.h"

static void be_init(void)
{
    CHECK(getpid() == 1 && run_child(work) == 0);
    join(start_thread(work));
    exec_self("init");
}

void test(const char *argument)
{
    if (argument) {
        CHECK(getpid() == 1);
        return;
    }
    if (unshare(CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWNS) != 0)
        skip("no user namespaces");
    CHECK(run_child(be_init) == 0);
}
