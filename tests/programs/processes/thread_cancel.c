/* Cancelling unwinds a thread through a signal frame, and its robust mutex passes on. */
#include "check.h"

static pthread_mutex_t lock;
static volatile pid_t victim;
static int cleaned;

static void clean(void *unused UNUSED)
{
    work();
    cleaned++;
}

static void block_holding_lock(void)
{
    pthread_mutex_lock(&lock);
    pthread_cleanup_push(clean, NULL);
    victim = gettid();
    pause();
    pthread_cleanup_pop(0);
}

void test(const char *argument UNUSED)
{
    pthread_mutexattr_t robust;
    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&lock, &robust);
    pthread_t thread = start_thread(block_holding_lock);
    while (!victim)
        sched_yield();
    wait_until_blocked_in(victim, SYS_pause);
    void *result;
    CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
    CHECK(result == PTHREAD_CANCELED && cleaned == 1 && pthread_mutex_lock(&lock) == EOWNERDEAD);
}
