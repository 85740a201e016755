/*
 * What prctl sets stays set, and a process that is not dumpable still starts threads and children.
 */
#include "check.h"

static int get(int option)
{
    int value = -1;
    CHECK(prctl(option, &value) == 0);
    return value;
}

static void be_orphaned(void)
{
    pid_t parent = getpid();
    if (fork() == 0) {
        sigset_t death = only(SIGUSR1);
        set_blocked(SIGUSR1, true);
        prctl(PR_SET_PDEATHSIG, SIGUSR1);
        CHECK(getppid() != parent || sigwaitinfo(&death, NULL) == SIGUSR1);
        work();
        _exit(8);
    }
}

void test(const char *argument UNUSED)
{
    char name[16];
    CHECK(prctl(PR_GET_NAME, name) == 0 && strcmp(name, "prctl") == 0);
    CHECK(get(PR_GET_PDEATHSIG) == 0 && get(PR_GET_CHILD_SUBREAPER) == 0);
    CHECK(prctl(PR_GET_DUMPABLE) == 1);
    printf("%d %d\n", prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0), prctl(PR_GET_SECCOMP));
    fflush(stdout);

    int status;
    CHECK(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 && run_child(be_orphaned) == 0);
    CHECK(wait(&status) > 0 && WEXITSTATUS(status) == 8);

    CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
    join(start_thread(work));
    CHECK(run_child(work) == 0 && prctl(PR_GET_DUMPABLE) == 0);
}
