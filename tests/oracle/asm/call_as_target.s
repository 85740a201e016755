# A call instruction is reached by falling into it, by a jump, by an indirect call and by a return.
.include "macros.s"
program
    mov $3, %ebx
again:
    call just_before
    call shared
    lea shared(%rip), %r11
    call *%r11
    lea 1f(%rip), %rax
    push %rax
    push %r11
    ret
1:  dec %ebx
    jnz again
    exit 0

just_before:
    nop
shared:
    call leaf
    ret
leaf:
    ret
