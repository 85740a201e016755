/* All that Intel PT has trouble with: threads, signals, a fork, an exec, and code that changes. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static sigjmp_buf escape;
static volatile int sink;

/* Deeper than the processor's stack of return addresses. */
static __attribute__((noinline)) void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    sink++;
}

static void on_signal(int number)
{
    descend(3);
    if (number == SIGILL)
        siglongjmp(escape, 1);
}

/* Rewrites a function in place, with instructions of other lengths each time. */
static void *generate(void *unused)
{
    static const char *const versions[] = {"\x90\x90\x90\xc3", "\x66\x90\x90\xc3",
                                           "\xeb\x01\x90\xc3"};
    char *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < 12; i++) {
        memcpy(code, versions[i % 3], 4);
        ((void (*)(void))code)();
        descend(100);
    }
    return unused;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return 0;
    pthread_t thread;
    pthread_create(&thread, NULL, generate, NULL);
    generate(NULL);
    pthread_join(thread, NULL);

    signal(SIGTRAP, on_signal);
    signal(SIGILL, on_signal);
    __asm__ volatile("nop; int3; nop; call 1f; 1: add $8, %%rsp" ::: "memory");
    if (!sigsetjmp(escape, 1))
        __asm__ volatile("nop; ud2");
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);

    /* Enough packets for synchronisation points, some just after a return from far away. */
    for (int i = 0; i < 8000; i++)
        getppid();

    if (fork() == 0) {
        generate(NULL);
        execl(argv[0], argv[0], "again", NULL);
    }
    int status;
    return wait(&status) < 0 || status != 0;
}
