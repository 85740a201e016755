/*
 * The program owns GS and FS: through arch_prctl and wrgsbase, in threads, children and handlers.
 */
#include "check.h"

#include <asm/prctl.h>
#include <sys/auxv.h>

enum {
    HAS_FSGSBASE = 2
};

static long first[2] = {11, 12};
static long second[2] = {21, 22};

static long through_gs(void)
{
    long value;
    __asm__ volatile("mov $8, %%r11d; mov %%gs:(%%r11), %0" : "=r"(value)::"r11", "memory");
    return value;
}

static void *gs_base(void)
{
    void *base;
    CHECK(syscall(SYS_arch_prctl, ARCH_GET_GS, &base) == 0);
    return base;
}

static void inherit_then_change(void)
{
    CHECK(through_gs() == 12 && syscall(SYS_arch_prctl, ARCH_SET_GS, second) == 0);
    CHECK(through_gs() == 22);
}

static void inspect(HANDLER_PARAMETERS)
{
    CHECK(through_gs() == 12);
}

static void use_instructions(void)
{
    void *base;
    __asm__ volatile("rdgsbase %0; wrgsbase %1" : "=&r"(base) : "r"(second));
    CHECK(base == first && gs_base() == second && through_gs() == 22);

    /* New code and a system call run while FS points nowhere. */
    long result = SYS_getpid;
    __asm__ volatile("rdfsbase %%rdx; wrfsbase %1; jmp 1f; 1: syscall; rdfsbase %1; wrfsbase %%rdx"
                     : "+a"(result), "=r"(base)
                     : "1"(NULL)
                     : "rcx", "rdx", "r11");
    CHECK(base == NULL && result == getpid());
}

void test(const char *argument UNUSED)
{
    CHECK(gs_base() == NULL && syscall(SYS_arch_prctl, ARCH_SET_GS, first) == 0);
    CHECK_FAILS(syscall(SYS_arch_prctl, ARCH_SET_GS, -1L), EPERM);
    join(start_thread(inherit_then_change));
    CHECK(run_child(inherit_then_change) == 0);
    handle(SIGUSR1, inspect, 0);
    raise(SIGUSR1);
    CHECK(gs_base() == first);
    if (getauxval(AT_HWCAP2) & HAS_FSGSBASE)
        use_instructions();
}
