/* A stack overflow is caught on the alternate stack, in any thread. Without one it is fatal. */
#include "check.h"

static sigjmp_buf recovered;

static void recover(HANDLER_PARAMETERS)
{
    CHECK(labs((long)info->si_addr - SAVED(context, RSP)) < PAGE);
    work();
    siglongjmp(recovered, 1);
}

static void overflow(void)
{
    __asm__ volatile("1: push %rax; call 1b");
}

static void overflow_and_recover(void)
{
    use_signal_stack(0);
    if (sigsetjmp(recovered, 1) == 0)
        overflow();
}

void test(const char *argument UNUSED)
{
    struct rlimit one_mib = {1 << 20, 1 << 20};
    CHECK(setrlimit(RLIMIT_STACK, &one_mib) == 0);
    handle(SIGSEGV, recover, SA_ONSTACK);
    CHECK(run_child(overflow) == 128 + SIGSEGV);
    overflow_and_recover();
    overflow_and_recover();
    join(start_thread(overflow_and_recover));
}
