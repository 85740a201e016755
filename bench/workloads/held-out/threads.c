/* Waves of short-lived threads that take small jobs from a locked queue and meet at a barrier. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>

enum {
    WAVES = 100,
    THREADS = 16,
    JOBS_PER_WAVE = 12000
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t start_line;
static uint64_t next_job, last_job, total_steps;

static uint64_t collatz_steps(uint64_t n)
{
    uint64_t steps = 0;
    for (; n > 1; steps++)
        n = n % 2 ? 3 * n + 1 : n / 2;
    return steps;
}

static void *work(void *unused)
{
    pthread_barrier_wait(&start_line);
    for (uint64_t steps = 0;;) {
        pthread_mutex_lock(&lock);
        total_steps += steps;
        uint64_t job = next_job < last_job ? ++next_job : 0;
        pthread_mutex_unlock(&lock);
        if (job == 0)
            return unused;
        steps = collatz_steps(job);
    }
}

int main(void)
{
    pthread_t threads[THREADS];
    pthread_barrier_init(&start_line, NULL, THREADS);
    for (int wave = 0; wave < WAVES; wave++) {
        last_job += JOBS_PER_WAVE;
        for (int i = 0; i < THREADS; i++)
            if (pthread_create(&threads[i], NULL, work, NULL) != 0)
                return 1;
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
    }
    printf("%lu\n", total_steps);
    return 0;
}
