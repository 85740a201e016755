# The smallest cycles and emptiest branches. One cycle has no condition and ends in a fault.
.include "macros.s"
program
    handle SIGFPE, finish
    mov $100, %ecx
1:  loop 1b
    jrcxz 1f
1:  jz 1f
1:  jnz 1f
1:  jmp 3f
1:  jmp 4f
2:  jmp 1b
3:  jmp 2b

4:  mov $20, %ecx               # A return to itself.
    lea 6f(%rip), %rax
    push %rax
    lea 5f(%rip), %rax
1:  push %rax
    loop 1b
5:  ret

6:  mov $50, %r11d
1:  xor %edx, %edx
    dec %r11d
    div %r11d
    jmp 1b

finish:
    exit 0
