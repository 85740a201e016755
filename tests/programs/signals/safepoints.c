/* Threads poll a page that another protects, and the handler parks them, as a JVM does. */
#include "check.h"

enum {
    THREADS = 2,
    ROUNDS = 20
};

static uint8_t *poll_page;
static pthread_barrier_t parked;
static volatile bool done;

static void park(HANDLER_PARAMETERS)
{
    CHECK(info->si_addr == poll_page && info->si_code == SEGV_ACCERR);
    CHECK(memcmp((void *)SAVED(context, RIP), "\x85\x00", 2) == 0);
    count_signal(number, info, context);
    pthread_barrier_wait(&parked);
    pthread_barrier_wait(&parked);
}

static void mutate(void)
{
    while (!done) {
        work();
        __asm__ volatile("test %%eax, (%%rax); pause" ::"a"(poll_page) : "memory");
    }
}

void test(const char *argument UNUSED)
{
    pthread_t threads[THREADS];
    poll_page = map_pages(1, PROT_READ);
    pthread_barrier_init(&parked, NULL, THREADS + 1);
    handle(SIGSEGV, park, 0);
    for (int i = 0; i < THREADS; i++)
        threads[i] = start_thread(mutate);
    for (int round = 1; round <= ROUNDS; round++) {
        CHECK(mprotect(poll_page, PAGE, PROT_NONE) == 0);
        pthread_barrier_wait(&parked);
        CHECK(signals_seen == round * THREADS && mprotect(poll_page, PAGE, PROT_READ) == 0);
        done = round == ROUNDS;
        pthread_barrier_wait(&parked);
    }
    for (int i = 0; i < THREADS; i++)
        join(threads[i]);
}
