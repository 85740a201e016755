/*
 * A handler changes every register, the flags, vector state and the mask in its context.
 * Check: matches_stepper
 */
#include "check.h"

enum {
    CARRY = 1,
    REGISTERS = REG_RSP
};

greg_t after[REGISTERS];
uint32_t vector_after;
bool carry_after;
void trap_and_save(void);

__asm__(".text; trap_and_save:\n"
        ".irp register, rbx, rbp, r12, r13, r14, r15; push %\\register; .endr\n"
        "clc; ud2; slot = 0\n"
        ".irp register, r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx\n"
        "mov %\\register, after+slot(%rip); slot = slot + 8; .endr\n"
        "setc carry_after(%rip); movd %xmm5, vector_after(%rip)\n"
        ".irp register, r15, r14, r13, r12, rbp, rbx; pop %\\register; .endr\n"
        "ret");

static void edit(HANDLER_PARAMETERS)
{
    ucontext_t *saved = context;
    for (int i = 0; i < REGISTERS; i++)
        saved->uc_mcontext.gregs[i] = 1000 + i;
    SAVED(context, RIP) += 2;
    SAVED(context, EFL) |= CARRY;
    saved->uc_mcontext.fpregs->_xmm[5].element[0] = 555;
    sigaddset(&saved->uc_sigmask, SIGSEGV);
    sigaddset(&saved->uc_sigmask, SIGUSR2);
    work();
}

void test(const char *argument UNUSED)
{
    handle(SIGILL, edit, 0);
    trap_and_save();
    for (int i = 0; i < REGISTERS; i++)
        CHECK(after[i] == 1000 + i);
    CHECK(carry_after && vector_after == 555);
    CHECK(is_blocked(SIGSEGV) && is_blocked(SIGUSR2) && !is_blocked(SIGILL));
}
