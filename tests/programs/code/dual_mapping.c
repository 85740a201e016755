/*
 * One memfd is writable at one address and executable at another, whichever is mapped first.
 * Check: counts text_pokes -ge 1
 * Check: lists_in_order "mov.*0x1111" poke "mov.*0x2222"
 */
#include "check.h"

static uint8_t *map_file(int file, int protection)
{
    uint8_t *view = mmap(NULL, PAGE, protection, MAP_SHARED, file, 0);
    CHECK(view != MAP_FAILED);
    return view;
}

static uint8_t *writable;

static void rewrite(void)
{
    write_function(writable, 5);
}

void test(const char *argument UNUSED)
{
    int file = function_file(0x1111);
    uint8_t *code = map_file(file, PROT_READ | PROT_EXEC);
    CHECK(call(code) == 0x1111);
    writable = map_file(file, PROT_READ | PROT_WRITE);
    write_function(writable, 0x2222);
    CHECK(call(code) == 0x2222);

    uint8_t *later = map_file(file, PROT_READ | PROT_EXEC);
    for (int value = 10; value < 40; value++) {
        write_function(writable, value);
        CHECK(call(code) == value && call(later) == value);
    }
    CHECK(run_child(rewrite) == 0 && call(code) == 5);
    CHECK(pwrite(file, "\6", 1, 1) == 1 && call(code) == 6);
}
