/*
 * Per-CPU sums are exact under preemption and signals: with rseq if it is offered, else atomically.
 */
#include "check.h"

#include <sys/rseq.h>

enum {
    THREADS = 4,
    ADDITIONS = 300000,
    MOST_CPUS = 4096
};

static long sums[MOST_CPUS];

/* Loads, dawdles and stores, which loses additions unless the kernel restarts it. */
static void add_in_critical_section(void)
{
    struct rseq *area = (struct rseq *)((char *)__builtin_thread_pointer() + __rseq_offset);
    __asm__ volatile(".pushsection .data; .balign 32; 0: .long 0, 0; .quad 2f, 3f - 2f, 1f;"
                     ".popsection;"
                     "jmp 1f; .long %c[signature];"
                     "1: lea 0b(%%rip), %%rax; mov %%rax, %[section];"
                     "2: mov %[cpu], %%ecx; mov (%[sums], %%rcx, 8), %%rax;"
                     "pause; inc %%rax; mov %%rax, (%[sums], %%rcx, 8); 3:"
                     : [section] "=m"(area->rseq_cs)
                     : [cpu] "m"(area->cpu_id), [sums] "r"(sums), [signature] "i"(RSEQ_SIG)
                     : "rax", "rcx", "memory");
}

static void add_one(void)
{
    if (__rseq_size > 0)
        add_in_critical_section();
    else
        __atomic_fetch_add(&sums[sched_getcpu()], 1, __ATOMIC_RELAXED);
}

static void add_all(void)
{
    for (int i = 0; i < ADDITIONS; i++)
        add_one();
}

static void add_in_handler(HANDLER_PARAMETERS)
{
    add_one();
    count_signal(number, info, context);
}

void test(const char *argument UNUSED)
{
    pthread_t threads[THREADS];
    handle(SIGALRM, add_in_handler, SA_RESTART);
    set_timer(200);
    for (int i = 0; i < THREADS; i++)
        threads[i] = start_thread(add_all);
    set_blocked(SIGALRM, true);
    for (int i = 0; i < THREADS; i++)
        join(threads[i]);
    long total = 0;
    for (int cpu = 0; cpu < MOST_CPUS; cpu++)
        total += sums[cpu];
    CHECK(total == THREADS * ADDITIONS + signals_seen);
}
