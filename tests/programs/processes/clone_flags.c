/* Each flag of clone shares or sets what it says, and the exit signal is the chosen one. */
#include "check.h"

#include <asm/prctl.h>

static pid_t parent_tid, child_tid;
static uintptr_t thread_block[512];

static int see_ids(void *unused UNUSED)
{
    uintptr_t fs = 0;
    work();
    syscall(SYS_arch_prctl, ARCH_GET_FS, &fs);
    return fs == (uintptr_t)&thread_block[256] && child_tid == syscall(SYS_gettid) ? 0 : 1;
}

static int change_shared_state(void *unused UNUSED)
{
    work();
    signal(SIGUSR2, SIG_IGN);
    return dup2(STDOUT_FILENO, 50) == 50 ? 0 : 1;
}

static int spawn(int (*function)(void *), int flags)
{
    uint8_t *top = map_pages(16, PROT_READ | PROT_WRITE) + 16 * PAGE;
    return status_of(
        clone(function, top, flags, NULL, &parent_tid, &thread_block[256], &child_tid));
}

void test(const char *argument UNUSED)
{
    int ids = CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID;
    CHECK(spawn(see_ids, CLONE_VM | ids) == 0 && parent_tid > 0 && child_tid == 0);

    handle(SIGUSR1, count_signal, SA_RESTART);
    CHECK(spawn(change_shared_state, CLONE_VM | SIGUSR1) == 0 && signals_seen == 1);
    CHECK(signal(SIGUSR2, SIG_DFL) == SIG_DFL && close(50) == -1);

    CHECK(spawn(change_shared_state, CLONE_VM | CLONE_SIGHAND | CLONE_FILES) == 0);
    CHECK(signal(SIGUSR2, SIG_DFL) == SIG_IGN && close(50) == 0);

    CHECK(spawn(change_shared_state, CLONE_FILES) == 0 && close(50) == 0);
}
