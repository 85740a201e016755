# With the AC flag set, which a JVM does for a moment, only misaligned accesses of the program fault.
.include "macros.s"
program
SIGBUS = 7
AC = 0x40000
    handle SIGBUS, skip_load, blocked=0
    jmp changing

.section .changing, "awx"       # Writable, so that a tracer has to keep reading the code.
changing:
    movb $0x90, padding(%rip)
    pushq $AC
    popf
    mov $20, %ebx
again:
    jz 1f
1:  call leaf
    lea leaf(%rip), %r11
    call *%r11
    dec %ebx
    jnz again
    pushf
    testl $AC, (%rsp)
    expect nz
    mov 1(%rsp), %eax
    expect_equal $1, %rbx
    exit 0
padding:
    nop
leaf:
    ret

skip_load:
    addq $4, SAVED_RIP(%rdx)
    incq SAVED_RBX(%rdx)
    ret
