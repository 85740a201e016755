# A call to nowhere counts; the instruction that is not there does not.
# Status: 139
.include "macros.s"
program
    mov $64, %r11d
    call *%r11
