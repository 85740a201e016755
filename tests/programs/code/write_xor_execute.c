/*
 * Code is rewritten while it is not executable, as careful JITs do.
 * Check: counts text_pokes -ge 1
 * Check: lists_in_order "mov.*0x1111" poke "mov.*0x2222"
 */
#include "check.h"

void test(const char *argument UNUSED)
{
    uint8_t *code = map_pages(1, PROT_NONE);
    for (int value = 0x1111; value <= 0x2222; value += 0x1111) {
        CHECK(mprotect(code, PAGE, PROT_READ | PROT_WRITE) == 0);
        write_function(code, value);
        CHECK(fault_of(code).code == SEGV_ACCERR);
        CHECK(mprotect(code, PAGE, PROT_READ | PROT_EXEC) == 0 && call(code) == value);
    }
}
