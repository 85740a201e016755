# Stores over the next instruction, into a running loop, and over a branch.
.include "macros.s"
program
    jmp changing

.section .changing, "awx"
changing:
    xor %ebx, %ebx
    mov $40, %ecx
again:
    mov %cl, 1f+1(%rip)
1:  mov $0, %eax
    add %rax, %rbx
    xorb $2, 2f+1(%rip)         # Every other time, the jump skips the increment.
2:  jmp 3f
3:  inc %ebx
    xorw $0x9090^0xc3ff, 4f(%rip) # Two instructions become one, and back.
4:  nop
    nop
    loop again
    expect_equal $820+20+20, %rbx
    exit 0
