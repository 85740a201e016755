/*
 * A fault in the middle of a block is repaired, and every instruction counts once.
 * Check: runs touch 300
 * Check: matches_stepper
 */
#include "check.h"

static uint8_t *page;
long touch(uint8_t *address);

__asm__(".text; .type touch, @function; touch:\n"
        "mov $1, %eax; inc %rax; incb (%rdi); inc %rax; inc %rax; ret\n"
        ".size touch, . - touch");

static void repair(HANDLER_PARAMETERS)
{
    CHECK(mprotect(page, PAGE, PROT_READ | PROT_WRITE) == 0);
    count_signal(number, info, context);
}

void test(const char *argument UNUSED)
{
    page = map_pages(1, PROT_NONE);
    handle(SIGSEGV, repair, 0);
    for (int i = 0; i < 50; i++)
        CHECK(mprotect(page, PAGE, PROT_READ) == 0 && touch(page) == 4);
    CHECK(signals_seen == 50 && *page == 50);
}
