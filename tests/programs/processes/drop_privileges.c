/* A threaded server gives up root, and then starts threads, forks and execs. */
#include "check.h"

enum {
    NOBODY = 65534
};

static pthread_barrier_t dropped;

static void wait_for_drop(void)
{
    pthread_barrier_wait(&dropped);
    CHECK(syscall(SYS_getuid) == NOBODY);
}

void test(const char *argument)
{
    if (argument)
        return;
    if (geteuid() != 0)
        skip("not root");
    pthread_barrier_init(&dropped, NULL, 2);
    pthread_t thread = start_thread(wait_for_drop);
    CHECK(setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    wait_for_drop();
    join(thread);
    join(start_thread(work));
    CHECK(run_child(work) == 0);
    exec_self("again");
}
