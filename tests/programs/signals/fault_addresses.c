/*
 * si_addr, si_code, the trap number and the saved RIP describe the instruction of the program.
 * Check: matches_stepper
 */
#include "check.h"

extern char bad_store[], bad_opcode[], bad_division[], after_breakpoint[];

static struct expectation {
    int signal;
    int code;
    int trap;
    void *address;
    char *pc;
    int length;
} const expected[] = {
    {SIGSEGV, SEGV_MAPERR, 14, (void *)24, bad_store, 3},
    {SIGILL, ILL_ILLOPN, 6, bad_opcode, bad_opcode, 2},
    {SIGFPE, FPE_INTDIV, 0, bad_division, bad_division, 3},
    {SIGTRAP, SI_KERNEL, 3, NULL, after_breakpoint, 0},
};

static void inspect(HANDLER_PARAMETERS)
{
    const struct expectation *next = &expected[signals_seen++];
    CHECK(number == next->signal && info->si_code == next->code);
    CHECK(info->si_addr == next->address && SAVED(context, TRAPNO) == next->trap);
    CHECK(SAVED(context, RIP) == (greg_t)next->pc && SAVED(context, R11) == 0);
    SAVED(context, RIP) += next->length;
}

void test(const char *argument UNUSED)
{
    for (int i = 0; i < 4; i++)
        handle(expected[i].signal, inspect, SA_NODEFER);
    __asm__ volatile("xor %%r11d, %%r11d; xor %%eax, %%eax; mov $24, %%edx;"
                     "bad_store: mov %%r11, (%%rdx); bad_opcode: ud2; bad_division: div %%r11;"
                     "int3; after_breakpoint:" ::
                         : "rax", "rdx", "r11", "memory");
    CHECK(signals_seen == 4);
}
