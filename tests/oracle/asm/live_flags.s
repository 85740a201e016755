# Every arithmetic flag, and the direction flag, survives every kind of branch.
.include "macros.s"
program
FLAGS = 0xcd5
    xor %ebx, %ebx
again:
    push %rbx
    popf
    call leaf
    lea leaf(%rip), %r11
    call *%r11
    lea 1f(%rip), %rcx
    jmp *%rcx
1:  mov $2, %ecx
1:  loop 1b
    jmp 2f
1:  jmp 3f
2:  jc 1b
    jmp 1b
3:  system_call SYS_getpid
    pushf
    pop %rax
    and $FLAGS, %eax
    expect_equal %rbx, %rax
    and $FLAGS, %r11d
    expect_equal %rbx, %r11
    sub $FLAGS, %ebx            # The next subset of the flags.
    and $FLAGS, %ebx
    jnz again
    exit 0
leaf:
    ret
