# Code runs with no usable stack, and with a stack that has room for one return address only.
.include "macros.s"
program
    xor %r8d, %r8d
    xor %r9d, %r9d
    system_call SYS_mmap, $0, $8192, $3, $0x22
    mov %rax, %rbx
    system_call SYS_mprotect, %rbx, $4096, $0
    mov $3, %ebp
again:
    xor %esp, %esp
    lea 1f(%rip), %r11
    jmp *%r11
1:  system_call SYS_getpid
    expect_equal $0, %rsp
    lea 4096+8(%rbx), %rsp
    call leaf
    lea leaf(%rip), %r11
    call *%r11
    inc %rsp
    call leaf
    dec %ebp
    jnz again
    exit 0
leaf:
    ret
