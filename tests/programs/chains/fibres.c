/*
 * Fibres made with makecontext take turns, and each keeps its own call chain.
 * Check: chain_is "^_[eE]xit finish fibre "
 */
#include "check.h"

#include <ucontext.h>

enum {
    FIBRES = 3,
    TURNS = 300,
    STACK_PAGES = 16
};

static ucontext_t scheduler, fibres[FIBRES];
static int turn;

NAMED static void finish(void)
{
    _exit(0);
}

NAMED static void yield(int id)
{
    CHECK(turn % FIBRES == id && swapcontext(&fibres[id], &scheduler) == 0);
    work();
}

NAMED static void fibre(int id)
{
    while (turn < TURNS)
        yield(id);
    finish();
}

void test(const char *argument UNUSED)
{
    for (volatile int id = 0; id < FIBRES; id++) {
        getcontext(&fibres[id]);
        fibres[id].uc_stack.ss_sp = map_pages(STACK_PAGES, PROT_READ | PROT_WRITE);
        fibres[id].uc_stack.ss_size = STACK_PAGES * PAGE;
        makecontext(&fibres[id], (void (*)(void))fibre, 1, id);
    }
    for (;; turn++)
        swapcontext(&scheduler, &fibres[turn % FIBRES]);
}
