/*
 * Code runs from the page that the stack pointer is in, as the trampolines of nested functions do.
 */
#include "check.h"

NAMED static int through_trampoline(int value)
{
    uint8_t trampoline[FUNCTION_SIZE];
    uintptr_t page = (uintptr_t)trampoline & -(uintptr_t)PAGE;
    CHECK(value > 0 || mprotect((void *)(page - PAGE), 3 * PAGE, PROT_ALL) == 0);
    write_function(trampoline, value);
    int result = call(trampoline);
    raise(SIGUSR1);
    return result;
}

static void use_trampolines(void)
{
    for (int value = 0; value < 30; value++)
        CHECK(through_trampoline(value) == value);
}

void test(const char *argument UNUSED)
{
    handle(SIGUSR1, count_signal, 0);
    join(start_thread(use_trampolines));
    CHECK(signals_seen == 30);
}
