# Two stacks take turns, so every return goes to the call made on the other one.
.include "macros.s"
program
.lcomm other_stack, 4096
    lea other_stack+4000(%rip), %r11
    lea other(%rip), %rax
    mov %rax, (%r11)
    xor %ebx, %ebx
    mov $50, %ecx
1:  call switch
    loop 1b
    expect_equal $50, %rbx
    exit 0

other:
    inc %ebx
    call switch
    jmp other

switch:
    xchg %r11, %rsp
    ret
