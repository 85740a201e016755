/*
 * mremap moves code over other code and away from its old place, and grows a mapping that has run.
 * Check: lists_in_order "mov.*0x1111" "mov.*0x2222"
 */
#include "check.h"

void test(const char *argument UNUSED)
{
    uint8_t *target = map_pages(1, PROT_ALL);
    uint8_t *source = map_pages(1, PROT_ALL);
    write_function(target, 0x1111);
    write_function(source, 0x2222);
    CHECK(call(source) == 0x2222 && call(target) == 0x1111);
    CHECK(mremap(source, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, target) == target);
    CHECK(call(target) == 0x2222 && fault_of(source).code == SEGV_MAPERR);
    write_function(target, 3);
    CHECK(call(target) == 3);

    /* This fails if protecting the page that ran has split the mapping. */
    uint8_t *small = map_pages(3, PROT_ALL);
    write_function(small + PAGE, 4);
    CHECK(call(small + PAGE) == 4);
    uint8_t *large = mremap(small, 3 * PAGE, 600 * PAGE, MREMAP_MAYMOVE);
    CHECK(large != MAP_FAILED && call(large + PAGE) == 4);
    write_function(large + PAGE, 5);
    write_function(large + 599 * PAGE, 6);
    CHECK(call(large + PAGE) == 5 && call(large + 599 * PAGE) == 6);
}
