# Copies of one function, terabytes apart, reach their own data by RIP and call back.
.include "macros.s"
program
    mov $1, %ebx
    shl $31, %rbx
again:
    xor %r8d, %r8d
    xor %r9d, %r9d
    lea -4096(%rbx), %rdi       # The first copy lies across the 2 GiB line.
    system_call SYS_mmap, %rdi, $12288, $7, $0x22
    lea 4096-8(%rax), %rdi
    mov %rdi, %rbp
    lea function(%rip), %rsi
    mov $function_end-function, %ecx
    rep movsb
    lea callback(%rip), %r11
    call *%rbp
    call *%rbp
    expect_equal $2, 4200(%rbp)
    shl $3, %rbx
    bt $46, %rbx
    jnc again
    exit 0

function:
    incq function+4200(%rip)
    lea function+0x7fff0000(%rip), %rax
    call *%r11
    ret
function_end:

callback:
    sub %rbp, %rax
    expect_equal $0x7fff0000, %rax
    ret
