# Long stretches with no cycle: straight code, the longest instruction, and rows of branches.
.include "macros.s"
program
    xor %r11d, %r11d
    .rept 3000
    lea 1(%r11), %r11
    .endr
    .rept 300
    .byte 0x66, 0x66, 0x66, 0x66, 0x66, 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0
    .endr
    cmp $3000, %r11
    .rept 3000
    jne wrong
    .endr
    .rept 3000
    je 1f
    ud2
1:
    .endr
    .rept 2000
    call leaf
    .endr
    exit 0
wrong:
    exit 1
leaf:
    ret
