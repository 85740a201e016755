/*
 * Calls into the vDSO are traced. These ones take the same path every time.
 * Check: matches_stepper
 */
#include "check.h"

#include <time.h>

void test(const char *argument UNUSED)
{
    struct timespec value;
    unsigned cpu;
    CHECK(time(NULL) > 0 && getcpu(&cpu, NULL) == 0);
    CHECK(clock_getres(CLOCK_MONOTONIC, &value) == 0);
    CHECK(clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &value) == 0);
}
