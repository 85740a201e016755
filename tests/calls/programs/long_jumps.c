/* longjmp in a loop, out of a signal handler, and into the middle of a recursion. */
#include "probe.h"

#include <setjmp.h>
#include <signal.h>

PROBE(probe_loop)
PROBE(probe_recursion)
PROBE(probe_handler)
PROBE(probe_escaped)
PROBE(probe_returned)
PROBE(probe_array)

static jmp_buf landing;
static sigjmp_buf escape;

KEEP static void leave(void)
{
    longjmp(landing, 1);
}

KEEP static void loop(void)
{
    for (volatile int i = 0; i < 1000; i++)
        if (!setjmp(landing))
            leave();
    probe_loop();
    NO_TAIL_CALL();
}

KEEP static void descend(int depth)
{
    jmp_buf unused;
    if (depth == 6)
        leave();
    else if (setjmp(depth == 2 ? landing : unused))
        probe_recursion();
    else
        descend(depth + 1);
    NO_TAIL_CALL();
}

KEEP static void handler(int number)
{
    if (number == SIGUSR2)
        siglongjmp(escape, 1);
    probe_handler();
    NO_TAIL_CALL();
}

KEEP static void signals(void)
{
    signal(SIGUSR1, handler);
    signal(SIGUSR2, handler);
    raise(SIGUSR1);
    probe_returned();
    if (!sigsetjmp(escape, 1))
        raise(SIGUSR2);
    probe_escaped();
    NO_TAIL_CALL();
}

/* Leaving the scope of a variable-length array loads the stack pointer but switches nothing. */
KEEP static void arrays(int size, int depth)
{
    for (int i = 1; i < 3; i++) {
        char array[size * i];
        __asm__ volatile("" : : "r"(array) : "memory");
        if (depth < 2)
            arrays(size, depth + 1);
    }
    if (depth == 2)
        probe_array();
    NO_TAIL_CALL();
}

int main(void)
{
    loop();
    descend(1);
    signals();
    arrays(5000, 1);
    return 0;
}
