/* A thread unmaps its own stack and then exits, as detached threads do in musl. */
#include "check.h"

enum {
    STACK_PAGES = 16
};

static volatile pid_t thread;

static int unmap_and_exit(void *stack)
{
    work();
    __asm__ volatile("syscall; mov %0, %%eax; xor %%edi, %%edi; syscall"
                     :
                     : "i"(SYS_exit), "a"(SYS_munmap), "D"(stack), "S"(STACK_PAGES * PAGE));
    __builtin_unreachable();
}

void test(const char *argument UNUSED)
{
    int flags =
        CLONE_VM | CLONE_SIGHAND | CLONE_THREAD | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID;
    for (int i = 0; i < 20; i++) {
        uint8_t *stack = map_pages(STACK_PAGES, PROT_READ | PROT_WRITE);
        CHECK(clone(unmap_and_exit, stack + STACK_PAGES * PAGE, flags, stack, &thread, NULL,
                    &thread) > 0);
        while (thread)
            sched_yield();
    }
}
