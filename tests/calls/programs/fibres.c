/* Two fibres on neighbouring stacks that yield from one call site, which only the stack pointer
 * tells apart. */
#include "probe.h"

#include <ucontext.h>

PROBE(probe_red)
PROBE(probe_blue)
PROBE(probe_scheduler)

static ucontext_t scheduler, fibres[2];
static char stacks[2][16384];
static int running;

KEEP static void switch_to(ucontext_t *from, ucontext_t *to)
{
    swapcontext(from, to);
    NO_TAIL_CALL();
}
KEEP static void yield_then(void (*probe)(void))
{
    switch_to(&fibres[running], &scheduler);
    probe();
    NO_TAIL_CALL();
}

KEEP static void red(void)
{
    for (int i = 0; i < 3; i++)
        yield_then(probe_red);
    NO_TAIL_CALL();
}

KEEP static void blue(void)
{
    for (int i = 0; i < 3; i++)
        yield_then(probe_blue);
    NO_TAIL_CALL();
}

KEEP static void run_both(void)
{
    for (int i = 0; i < 2; i++) {
        getcontext(&fibres[i]);
        fibres[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = sizeof stacks[i]};
        fibres[i].uc_link = &scheduler;
        makecontext(&fibres[i], i ? blue : red, 0);
    }
    for (int turn = 0; turn < 8; turn++) {
        running = turn % 2;
        switch_to(&scheduler, &fibres[running]);
        probe_scheduler();
    }
    NO_TAIL_CALL();
}

int main(void)
{
    run_both();
    run_both();
    return 0;
}
