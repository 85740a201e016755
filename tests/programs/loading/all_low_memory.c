/*
 * A program may take every address under 4 GiB, as emulators of 32-bit machines do.
 * Gaps: the tracer needs a little of that range.
 */
#include "check.h"

void test(const char *argument UNUSED)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
    uint8_t *low = mmap((void *)0x10000, 1UL << 32, PROT_ALL, flags, -1, 0);
    CHECK(low == (void *)0x10000);
    write_function(low + 0x7fe00000, 9);
    CHECK(call(low + 0x7fe00000) == 9);
}
