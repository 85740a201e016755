/* Threads, the heap, signals and fork. Also built with ASan and TSan, which own fixed ranges. */
#include "check.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long total;

static void allocate(void)
{
    for (int size = 1; size <= 500; size++) {
        char *volatile block = calloc(size, 1);
        pthread_mutex_lock(&lock);
        total += size + block[size - 1];
        pthread_mutex_unlock(&lock);
        free(block);
    }
}

void test(const char *argument UNUSED)
{
    handle(SIGUSR1, count_signal, 0);
    pthread_t thread = start_thread(allocate);
    allocate();
    join(thread);
    raise(SIGUSR1);
    CHECK(total == 500 * 501 && signals_seen == 1 && run_child(allocate) == 0);
}
