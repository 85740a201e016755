# The program starts with clear registers, and runs itself again with one argument more.
.include "macros.s"
program
    .irp register, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
    or %\register, %rax
    .endr
    expect z
    mov (%rsp), %rbx
    cmp $3, %rbx
    je done
    mov 8(%rsp), %rdi
    mov %rdi, (%rsp)
    system_call SYS_execve, %rdi, %rsp, $0
    exit 1
done:
    exit 0
