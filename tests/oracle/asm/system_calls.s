# A system call leaves the next address in rcx and keeps the other registers.
.include "macros.s"
program
    handle SIGUSR1, count_signal
    mov $3, %ebx
again:
    system_call 9999, $1, $2, $3, $4
1:  lea 1b(%rip), %r8
    expect_equal %r8, %rcx
    expect_equal $-38, %rax
    expect_equal $4, %r10
    syscall                     # Straight after a branch, and twice in a row.
    syscall
    system_call SYS_getpid
    system_call SYS_kill, %rax, $SIGUSR1
after_kill:
    dec %ebx
    jnz again
    expect_equal $3, signals(%rip)
    exit 0

count_signal:
    lea after_kill(%rip), %rax
    expect_equal %rax, SAVED_RIP(%rdx)
    expect_equal %rax, %rcx
    incq signals(%rip)
    ret
.lcomm signals, 8
