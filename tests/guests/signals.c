/* Meets signals in the way that its first argument names, and works as long as the second says. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>

enum {
    SIZE = 1 << 16,
    MAX_TICKS = 300
};

static volatile long *page;
static volatile long total;
static volatile sig_atomic_t ticked;

static void on_fault(int number)
{
    (void)number;
    /* NOLINTNEXTLINE(bugprone-signal-handler): it is a bare system call */
    mprotect((void *)page, SIZE, PROT_READ | PROT_WRITE);
}

/* A slow emulator could otherwise spend all its time here. */
static void on_tick(int number)
{
    if (++ticked == MAX_TICKS)
        signal(number, SIG_IGN);
}

__attribute__((noinline)) static void touch(void)
{
    total += 1;
    page[0] = total;
    total += 2;
}

__attribute__((noinline)) static void odd(void)
{
    total += 3;
}

__attribute__((noinline)) static void even(void)
{
    total += 5;
}

__attribute__((noinline)) static void work(unsigned rounds)
{
    static void (*volatile const choices[])(void) = {even, odd};
    for (unsigned i = 0, seed = 1; i < rounds; i++) {
        seed = seed * 1103515245 + 12345;
        if (seed & 1 << 20)
            total++;
        choices[i & 1]();
    }
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    int protection = strcmp(mode, "none") == 0 ? PROT_WRITE : PROT_NONE;
    page = mmap(NULL, SIZE, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (strcmp(mode, "abort") == 0)
        abort();
    if (strcmp(mode, "crash") != 0)
        signal(SIGSEGV, on_fault);
    touch();
    if (strcmp(mode, "timer") == 0) {
        signal(SIGALRM, on_tick);
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    }
    if (argc > 2)
        work(strtoul(argv[2], NULL, 10));
    while (strcmp(mode, "timer") == 0 && !ticked)
        continue;
    return 0;
}
