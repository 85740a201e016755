/*
 * Many threads are alive at once. The argument is their number.
 * Check: counts threads -eq 101
 */
#include "check.h"

static pthread_barrier_t everyone;

static void meet(void)
{
    pthread_barrier_wait(&everyone);
    for (int i = 0; i < 200; i++)
        work();
    pthread_barrier_wait(&everyone);
}

void test(const char *argument)
{
    int count = argument ? atoi(argument) : 100;
    pthread_t *threads = calloc(count, sizeof *threads);
    pthread_barrier_init(&everyone, NULL, count);
    for (int i = 0; i < count; i++)
        threads[i] = start_thread(meet);
    for (int i = 0; i < count; i++)
        join(threads[i]);
    free(threads);
}
