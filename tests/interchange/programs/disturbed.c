/*
 * Stores to known addresses while timer signals arrive, pages fault, code changes, and a second
 * thread and a child do the same. Store number i of a walk goes to `cells` + i * 8 % 4096.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STORES = 150000
};

static _Alignas(4096) volatile long cells[512];
static volatile int ticks;

static void on_signal(int number)
{
    ticks++;
    if (number == SIGSEGV)
        mprotect((void *)cells, sizeof cells, PROT_READ | PROT_WRITE);
}

static __attribute__((noinline)) void store(volatile long *cell)
{
    *cell = 1;
}

static void *walk(void *unused)
{
    unsigned char *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    code[2] = 0xc3;
    for (long i = 0; i < STORES; i++) {
        if (i % 5000 == 0) {
            mprotect((void *)cells, sizeof cells, PROT_READ);
            code[0] = i % 2000 ? 0x8a : 0x8b; /* mov al or eax, [rdi] */
            code[1] = 0x07;
            ((void (*)(volatile int *))code)(&ticks);
        }
        store(&cells[i % 512]);
    }
    return unused;
}

int main(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGALRM, &action, NULL);
    pid_t child = fork();
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, walk, NULL);
    walk(NULL);
    pthread_join(thread, NULL);
    if (child) {
        wait(NULL);
        printf("%lu %d\n", (unsigned long)cells, STORES);
    }
    return 0;
}
