/*
 * Code that is rewritten again and again, and called directly by code that is not, stays current.
 * Check: counts text_pokes -eq 299
 */
#include "check.h"

void test(const char *argument UNUSED)
{
    uint8_t *caller = map_pages(2, PROT_ALL);
    const uint8_t call_next_page[] = {0xe8, 0xfb, 0x0f, 0, 0, 0xc3};
    memcpy(caller, call_next_page, sizeof call_next_page);
    write_function(caller + PAGE, 0);
    for (int value = 0; value < 300; value++) {
        caller[PAGE + 1] = (uint8_t)value;
        for (int i = 0; i < 3; i++)
            CHECK(call(caller) == (uint8_t)value);
    }
}
