# Far returns and iretq, which programs use to serialise the processor.
.include "macros.s"
program
    mov $3, %ebx
again:
    mov %cs, %ecx
    push %rcx
    lea 1f(%rip), %rax
    push %rax
    lretq
    ud2
1:  mov %rsp, %rbp
    mov %ss, %eax
    push %rax
    push %rbp
    pushq $0x203
    push %rcx
    lea 1f(%rip), %rax
    push %rax
    iretq
    ud2
1:  expect c
    expect_equal %rbp, %rsp
    dec %ebx
    jnz again
    exit 0
