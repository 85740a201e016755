/* A second thread execs while the others run or sleep, and takes over the process id. */
#include "check.h"

static pthread_barrier_t started;

static void spin(void)
{
    pthread_barrier_wait(&started);
    for (;;)
        __asm__ volatile("pause");
}

static void replace_program(void)
{
    pthread_barrier_wait(&started);
    exec_self("again");
}

void test(const char *argument)
{
    if (argument) {
        CHECK(gettid() == getpid());
        return;
    }
    pthread_barrier_init(&started, NULL, 3);
    start_thread(spin);
    start_thread(replace_program);
    pthread_barrier_wait(&started);
    pause();
}
