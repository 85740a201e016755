/*
 * longjmp in a loop does not deepen the call chain.
 * Check: chain_is "^_[eE]xit test main "
 */
#include "check.h"

static jmp_buf top;
static int rounds;

NAMED static void inner(void)
{
    work();
    longjmp(top, 1);
}

NAMED static void outer(void)
{
    inner();
    work();
}

void test(const char *argument UNUSED)
{
    setjmp(top);
    if (++rounds < 10000)
        outer();
    _exit(0);
}
