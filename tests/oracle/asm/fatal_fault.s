# The trace reaches a fatal fault in the middle of a block, after a row of taken branches.
# Status: 139
.include "macros.s"
program
    mov $20, %ecx
1:  loop 1b
    xor %r11d, %r11d
    .rept 20
    jz 1f
    nop
1:
    .endr
    inc %eax
    mov %eax, (%r11)
    inc %eax
    exit 0
