# Recursion deeper than any return stack, with every return address checked on the stack.
.include "macros.s"
program
    mov $2500, %r11d
    call descend
    exit 0

descend:
    dec %r11d
    jz 2f
    call descend
1:  ret
2:  lea 1b(%rip), %rax
    mov %rsp, %rdi
    mov $2499, %ecx
3:  scasq
    loope 3b
    expect e
    ret
