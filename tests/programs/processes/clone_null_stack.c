/*
 * A raw clone with a null stack keeps the stack pointer, with and without shared memory.
 * Check: counts processes -eq 3
 */
#include "check.h"

/* The child exits with 9 if its stack pointer is its parent's, and touches no memory. */
static pid_t clone_and_compare(long flags)
{
    long result = SYS_clone;
    __asm__ volatile("mov %%rsp, %%rdx; syscall; test %%rax, %%rax; jnz 1f;"
                     "lea 9(%%rsp), %%rdi; sub %%rdx, %%rdi; mov %2, %%eax; syscall; 1:"
                     : "+a"(result), "+D"(flags)
                     : "i"(SYS_exit), "S"(0)
                     : "rcx", "rdx", "r11", "memory");
    return result;
}

void test(const char *argument UNUSED)
{
    CHECK(status_of(clone_and_compare(SIGCHLD)) == 9);
    CHECK(status_of(clone_and_compare(CLONE_VM | CLONE_VFORK | SIGCHLD)) == 9);
}
