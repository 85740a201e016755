/* The legacy vsyscall page, which the kernel emulates and nobody can read, still answers. */
#include "check.h"

#include <time.h>

#define VSYSCALL_TIME 0xffffffffff600400

static void ask_time(void)
{
    time_t before = time(NULL);
    time_t answer = ((time_t(*)(time_t *))VSYSCALL_TIME)(NULL);
    CHECK(answer >= before && answer <= time(NULL));
}

void test(const char *argument UNUSED)
{
    printf("signal %d\n", fault_of(ask_time).signal);
}
