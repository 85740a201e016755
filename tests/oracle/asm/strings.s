# A rep instruction counts once: with a count of zero, backwards, and when it faults half way.
.include "macros.s"
program
    handle SIGSEGV, repair
    xor %r8d, %r8d
    xor %r9d, %r9d
    system_call SYS_mmap, $0, $8192, $3, $0x22
    lea 4096(%rax), %rbx
    system_call SYS_mprotect, %rbx, $4096, $0
    xor %ecx, %ecx
    rep movsb
    lea -10(%rbx), %rdi
    mov $20, %ecx
    mov $7, %al
    rep stosb
    lea 9(%rbx), %rdi
    mov $100, %ecx
    std
    repe scasb
    cld
    expect_equal $100-21, %rcx
    exit 0

repair:
    system_call SYS_mprotect, %rbx, $4096, $3
    ret
