/*
 * The first thread ends, and the process goes on, forks and ends in another.
 * Status: 6
 */
#include "check.h"

static pthread_t leader;

static void carry_on(void)
{
    join(leader);
    CHECK(run_child(work) == 0);
    join(start_thread(work));
    exit(6);
}

void test(const char *argument UNUSED)
{
    leader = pthread_self();
    start_thread(carry_on);
    pthread_exit(NULL);
}
