/* Handlers that never return leave nothing behind, however often. */
#include "check.h"

static sigjmp_buf again;

static void leave(HANDLER_PARAMETERS)
{
    count_signal(number, info, context);
    siglongjmp(again, 1);
}

void test(const char *argument UNUSED)
{
    use_signal_stack(0);
    handle(SIGUSR1, leave, 0);
    handle(SIGSEGV, leave, SA_ONSTACK);
    sigsetjmp(again, 1);
    if (signals_seen < 2000)
        raise(SIGUSR1);
    if (signals_seen < 4000)
        call(NULL);
    CHECK(!is_blocked(SIGUSR1) && !is_blocked(SIGSEGV));
}
