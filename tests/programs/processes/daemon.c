/*
 * A daemon leaves its session, outlives its parent, and then execs. It is traced all along.
 * Check: counts processes -eq 3
 */
#include "check.h"

static int parent_alive[2], finished[2];

static void daemon_main(void)
{
    char byte;
    CHECK(read(parent_alive[0], &byte, 1) == 0);
    work();
    exec_self("daemon");
}

static void launcher(void)
{
    CHECK(setsid() > 0 && pipe(parent_alive) == 0);
    if (fork() == 0) {
        close(parent_alive[1]);
        daemon_main();
    }
}

void test(const char *argument)
{
    if (argument)
        return;
    CHECK(pipe(finished) == 0 && run_child(launcher) == 0);
    close(finished[1]);
    char byte;
    CHECK(read(finished[0], &byte, 1) == 0);
}
