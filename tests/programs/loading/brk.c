/* The break grows by 1 GiB, in steps, and shrinks again. */
#include "check.h"

enum {
    STEP = 64 << 20,
    STEPS = 16
};

void test(const char *argument UNUSED)
{
    char *start = sbrk(0);
    for (long i = 0; i < STEPS; i++) {
        CHECK(sbrk(STEP) == start + i * STEP);
        start[i * STEP] = start[(i + 1) * STEP - 1] = 1;
        work();
    }
    CHECK(brk(start) == 0 && sbrk(0) == start);
}
