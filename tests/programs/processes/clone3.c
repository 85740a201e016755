/*
 * clone3 makes a process, and one on a new stack in the same memory. A failed one changes nothing.
 * Check: counts processes -eq 3
 */
#include "check.h"

#include <linux/sched.h>

static volatile int shared;

NAMED static void on_new_stack(void)
{
    work();
    shared = 1;
    _exit(5);
}

static long clone3_calling(struct clone_args *arguments, void (*function)(void))
{
    long result = SYS_clone3;
    __asm__ volatile("syscall; test %%rax, %%rax; jnz 1f; call *%%rdx; 1:"
                     : "+a"(result)
                     : "D"(arguments), "S"(sizeof *arguments), "d"(function)
                     : "rcx", "r11", "memory");
    return result;
}

void test(const char *argument UNUSED)
{
    struct clone_args invalid = {.flags = CLONE_THREAD};
    if (syscall(SYS_clone3, &invalid, sizeof invalid) == -1 && errno == ENOSYS)
        skip("no clone3");
    CHECK(errno == EINVAL);
    CHECK_FAILS(syscall(SYS_clone3, NULL, sizeof invalid), EFAULT);
    CHECK_FAILS(syscall(SYS_clone3, &invalid, 8), EINVAL);
    work();

    handle(SIGUSR1, count_signal, 0);
    struct clone_args plain = {.flags = CLONE_CLEAR_SIGHAND, .exit_signal = SIGCHLD};
    pid_t child = syscall(SYS_clone3, &plain, sizeof plain);
    if (child == 0) {
        work();
        _exit(signal(SIGUSR1, SIG_IGN) == SIG_DFL ? 4 : 1);
    }
    CHECK(status_of(child) == 4);

    struct clone_args sharing = {.flags = CLONE_VM,
                                 .stack = (uintptr_t)map_pages(16, PROT_READ | PROT_WRITE),
                                 .stack_size = 16 * PAGE};
    CHECK(status_of(clone3_calling(&sharing, on_new_stack)) == 5 && shared);
}
