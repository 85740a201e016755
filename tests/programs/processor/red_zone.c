/* The whole red zone survives branches, system calls, full buffers and a storm of signals. */
#include "check.h"

/* Fills the red zone, loops until 500 signals have come, and returns the slots that changed. */
long damaged_slots(void);

__asm__(".text; damaged_slots: mov $-16, %rcx\n"
        "1: mov %rcx, (%rsp, %rcx, 8); inc %rcx; jnz 1b\n"
        "2: mov $1000, %ecx; lea 4f(%rip), %r11\n"
        "3: jmp *%r11\n"
        "4: loop 3b\n"
        "mov $39, %eax; syscall; cmpl $500, signals_seen(%rip); jb 2b\n"
        "mov $-16, %rcx; xor %eax, %eax\n"
        "5: cmp %rcx, (%rsp, %rcx, 8); je 6f; inc %eax\n"
        "6: inc %rcx; jnz 5b; ret");

void test(const char *argument UNUSED)
{
    handle(SIGALRM, count_signal, 0);
    set_timer(100);
    CHECK(damaged_slots() == 0);
    set_timer(0);
}
