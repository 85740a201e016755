/*
 * The unwinder of the program, and the trace, see from a handler into the code that it interrupted.
 * Check: chain_is "^_[eE]xit in_handler .*interrupted test main "
 */
#include "check.h"

#include <execinfo.h>

static void *return_address;

NAMED static void in_handler(HANDLER_PARAMETERS)
{
    void *frames[16];
    int count = backtrace(frames, 16);
    CHECK(count > 3 && frames[2] == (void *)SAVED(context, RIP) && frames[3] == return_address);
    _exit(0);
}

NAMED static void interrupted(void)
{
    return_address = __builtin_return_address(0);
    __asm__ volatile("ud2" ::: "memory");
}

void test(const char *argument UNUSED)
{
    handle(SIGILL, in_handler, 0);
    interrupted();
    work();
}
