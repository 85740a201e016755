/* A signal that lands just before pause is handled at once; held back, it would leave us asleep. */
#include "check.h"

#include <sys/time.h>

static sigjmp_buf woken;

static void wake(HANDLER_PARAMETERS)
{
    work();
    siglongjmp(woken, 1);
}

NAMED static void race(int round)
{
    if (sigsetjmp(woken, 1) != 0)
        return;
    struct itimerval once = {.it_value.tv_usec = 1 + round % 20};
    setitimer(ITIMER_REAL, &once, NULL);
    for (volatile int delay = round * 7 % 5000; delay > 0; delay--)
        continue;
    pause();
    CHECK(!"pause returned");
}

void test(const char *argument UNUSED)
{
    handle(SIGALRM, wake, 0);
    for (int round = 0; round < 2000; round++)
        race(round);
}
