/* posix_spawn reports a failed exec, sets the signals that it is asked to, and works in threads. */
#include "check.h"

#include <spawn.h>

static void spawn_self(void)
{
    posix_spawnattr_t attributes;
    sigset_t mask = only(SIGSEGV);
    sigset_t defaults = only(SIGUSR2);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &mask);
    posix_spawnattr_setsigdefault(&attributes, &defaults);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    char *words[] = {own_path, "child", NULL};
    pid_t child;
    for (int i = 0; i < 5; i++) {
        CHECK(posix_spawn(&child, "files/missing", NULL, NULL, words, environ) == ENOENT);
        CHECK(posix_spawn(&child, own_path, NULL, &attributes, words, environ) == 0);
        CHECK(status_of(child) == 0);
    }
}

void test(const char *argument)
{
    if (argument) {
        CHECK(is_blocked(SIGSEGV) && signal(SIGUSR2, SIG_DFL) == SIG_DFL);
        return;
    }
    handle(SIGUSR1, count_signal, 0);
    signal(SIGUSR2, SIG_IGN);
    pthread_t other = start_thread(spawn_self);
    spawn_self();
    join(other);
    raise(SIGUSR1);
    raise(SIGUSR2);
    CHECK(signals_seen == 1);
}
