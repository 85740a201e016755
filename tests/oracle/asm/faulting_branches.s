# Instructions that cannot complete fault at their own address, with the stack as it was.
.include "macros.s"
program
# The instruction faults with its address and `stack` in the signal frame.
.macro faults stack, instruction:vararg
    mov \stack, %rsp
    mov %rsp, %r14
    lea 1f(%rip), %r12
    lea 2f(%rip), %r13
1:  \instruction
    exit 1
2:  mov %rbp, %rsp
.endm

SIGBUS = 7
    use_signal_stack
    .irp signal, SIGSEGV, SIGILL, SIGBUS
    handle \signal, check
    .endr
    mov %rsp, %rbp
    mov $3, %ebx
again:
    lea again(%rip), %r11
    faults $64, call again
    faults $64, call *%r11
    faults $64, ret
    faults $64, ret $8
    faults $64, push %r11
    xor %r11d, %r11d
    faults %rbp, jmp *(%r11)
    faults %rbp, call *8(%r11)
    faults %rbp, hlt
    faults %rbp, int $0x21
    faults %rbp, .byte 0x06     # Not an instruction in 64-bit mode.
    faults %rbp, .byte 0xf0, 0x90
    faults %rbp, .fill 16, 1, 0x66
    dec %ebx
    jnz again
    exit 0

check:
    expect_equal %r12, SAVED_RIP(%rdx)
    expect_equal %r14, SAVED_RSP(%rdx)
    mov %r13, SAVED_RIP(%rdx)
    ret
