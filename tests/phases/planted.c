/*
 * Goes through the phases that SCRIPT spells, and says when each starts: by a mark, and by a line
 * with its letter and CLOCK_MONOTONIC time. Each script gets a thread.
 *
 *     planted ms|rounds AMOUNT SCRIPT...
 *
 * A and B are functions of their own. C spends half its time in A's. D and E are two loops of one
 * function. F spreads over 32 functions.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <skytrace/mark.h>

enum {
    STEPS = 16000,
    MAX_THREADS = 8
};

#define SEPARATE __attribute__((noinline, aligned(128)))

/* The loops differ in their constants, so that the compiler cannot merge them. */
#define SPIN(steps, constant)                                                                      \
    for (unsigned long step = 0, value = 1; step < (steps); step++) {                              \
        value = value * value + (constant);                                                        \
        __asm__ volatile("" : "+r"(value));                                                        \
    }

#define WORKER(name, constant)                                                                     \
    static SEPARATE void name(unsigned steps)                                                      \
    {                                                                                              \
        SPIN(steps, constant)                                                                      \
    }

WORKER(work_a, 1)
WORKER(work_b, 2)
WORKER(work_c, 3)

static SEPARATE void work_d_or_e(int which)
{
    if (which == 'D') {
        __asm__ volatile(".p2align 7");
        SPIN(STEPS, 4)
    } else {
        __asm__ volatile(".p2align 7");
        SPIN(STEPS, 5)
    }
}

#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define ALL_PARTS(X) EIGHT(X, 1) EIGHT(X, 2) EIGHT(X, 3) EIGHT(X, 4)
#define DEFINE_PART(n) WORKER(part_##n, n)
#define CALL_PART(n) part_##n(steps / 32);

ALL_PARTS(DEFINE_PART)

static volatile unsigned round_steps = STEPS;

static SEPARATE void run_round(int letter)
{
    unsigned steps = round_steps;

    if (letter == 'A') {
        work_a(steps);
    } else if (letter == 'B') {
        work_b(steps);
    } else if (letter == 'C') {
        work_a(steps / 2);
        work_c(steps / 2);
    } else if (letter == 'F') {
        ALL_PARTS(CALL_PART)
    } else {
        work_d_or_e(letter);
    }
    __asm__ volatile(""); /* no tail calls: this function belongs in call chains */
}

static unsigned long nanoseconds(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000UL + now.tv_nsec;
}

static int by_time;
static unsigned long amount;

static void *run_script(void *script)
{
    for (const char *letter = script; *letter; letter++) {
        char name[] = {*letter, '\0'};
        unsigned long end = nanoseconds(CLOCK_THREAD_CPUTIME_ID) + amount * 1000000;

        printf("%s %lu\n", name, nanoseconds(CLOCK_MONOTONIC));
        fflush(stdout);
        sky_mark(name);
        for (unsigned long round = 0;
             by_time ? round % 32 || nanoseconds(CLOCK_THREAD_CPUTIME_ID) < end : round < amount;
             round++)
            run_round(*letter);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[MAX_THREADS];
    int others = argc - 4;

    if (others < 0 || others > MAX_THREADS)
        return 2;
    by_time = strcmp(argv[1], "ms") == 0;
    amount = strtoul(argv[2], NULL, 10);
    for (int i = 0; i < others; i++)
        pthread_create(&threads[i], NULL, run_script, argv[4 + i]);
    run_script(argv[3]);
    for (int i = 0; i < others; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
