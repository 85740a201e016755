# One jump goes to more targets than have a short id, which also makes lookup tables grow.
.include "macros.s"
program
    lea targets(%rip), %r11
next:
    add $8, %r11
    jmp *%r11
    .balign 8
targets:
    .zero 8
    .rept 15000
    {disp32} jmp next
    .balign 8
    .endr
    exit 0
