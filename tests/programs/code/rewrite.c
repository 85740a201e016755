/*
 * A function is rewritten in place. The listing shows it before, the poke, and after.
 * Check: counts text_pokes -ge 1
 * Check: lists_in_order "mov.*0x1111" poke "mov.*0x2222"
 * Check: matches_stepper
 */
#include "check.h"

void test(const char *argument UNUSED)
{
    uint8_t *code = map_pages(1, PROT_ALL);
    write_function(code, 0x1111);
    CHECK(call(code) == 0x1111);
    write_function(code, 0x2222);
    CHECK(call(code) == 0x2222);
}
