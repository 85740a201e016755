/*
 * sigaltstack and uc_stack show the values of the program, and only SA_ONSTACK handlers use it.
 * Check: matches_stepper
 */
#include "check.h"

#define AUTODISARM (1U << 31)

static stack_t ours;
static stack_t seen_inside;
static volatile bool ran_on_it;

static stack_t current(void)
{
    stack_t stack;
    CHECK(sigaltstack(NULL, &stack) == 0);
    return stack;
}

static void inspect(HANDLER_PARAMETERS)
{
    const stack_t *saved = &((ucontext_t *)context)->uc_stack;
    CHECK(saved->ss_sp == ours.ss_sp && saved->ss_size == ours.ss_size);
    ran_on_it = (size_t)((char *)&saved - (char *)ours.ss_sp) < ours.ss_size;
    seen_inside = current();
    if (seen_inside.ss_flags == SS_ONSTACK)
        CHECK_FAILS(sigaltstack(&ours, NULL), EPERM);
    work();
}

static bool runs_on_it(int flags)
{
    handle(SIGUSR1, inspect, flags);
    raise(SIGUSR1);
    return ran_on_it;
}

void test(const char *argument UNUSED)
{
    CHECK(current().ss_flags == SS_DISABLE && !runs_on_it(SA_ONSTACK));
    CHECK_FAILS(sigaltstack(&(stack_t){.ss_sp = &ours, .ss_size = 100}, NULL), ENOMEM);
    CHECK_FAILS(sigaltstack(&(stack_t){.ss_flags = 77}, NULL), EINVAL);
    CHECK_FAILS(syscall(SYS_sigaltstack, 8, 0), EFAULT);

    ours = use_signal_stack(0);
    CHECK(current().ss_sp == ours.ss_sp && current().ss_flags == 0);
    CHECK(!runs_on_it(0) && seen_inside.ss_flags == 0);
    CHECK(runs_on_it(SA_ONSTACK) && seen_inside.ss_flags == SS_ONSTACK);

    ours = use_signal_stack((int)AUTODISARM);
    CHECK(runs_on_it(SA_ONSTACK) && seen_inside.ss_flags == SS_DISABLE);
    CHECK(current().ss_sp == ours.ss_sp && current().ss_flags == (int)AUTODISARM);
}
