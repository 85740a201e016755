/* A handler makes a spinning thread call a function, as Go does to preempt a goroutine. */
#include "check.h"

volatile int injected_calls;
long spin(void);
extern char spin_end[], injected[];

/* Two registers count in step until 300 calls have been injected; returns their difference. */
__asm__(".text; spin: xor %eax, %eax; xor %r11d, %r11d\n"
        "1: inc %r11; call 2f; cmpl $300, injected_calls(%rip); jb 1b\n"
        "sub %r11, %rax; ret\n"
        "2: inc %rax; ret; spin_end:\n"
        "injected: pushf; incl injected_calls(%rip); popf; ret");

static void preempt(HANDLER_PARAMETERS)
{
    greg_t pc = SAVED(context, RIP);
    if (pc < (greg_t)spin || pc >= (greg_t)spin_end)
        return;
    SAVED(context, RSP) -= 8;
    *(greg_t *)SAVED(context, RSP) = pc;
    SAVED(context, RIP) = (greg_t)injected;
    work();
}

void test(const char *argument UNUSED)
{
    use_signal_stack(0);
    handle(SIGALRM, preempt, SA_ONSTACK);
    set_timer(100);
    CHECK(spin() == 0);
    set_timer(0);
}
