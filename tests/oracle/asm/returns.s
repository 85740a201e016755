# Calls and returns that do not pair up. Each runs three times: new, being linked, and linked.
.include "macros.s"
program
    mov $3, %ebx
again:
    call 1f                     # A call that only fetches its own address.
1:  pop %rax
    lea 1b(%rip), %rdx
    expect_equal %rdx, %rax

    lea 1f(%rip), %rax          # A return with no call.
    push %rax
    ret
    ud2

1:  call skips_two_bytes
    ud2
    call outer
    mov %rsp, %rbp
    push %rax
    push %rax
    call pops_arguments
    expect_equal %rbp, %rsp

    lea 1f(%rip), %r11
    call retpoline
1:  call returns_twice
    btc $8, %ebx
    jc 1f
    push %r12
    ret
1:  dec %ebx
    jnz again
    exit 0

skips_two_bytes:
    addq $2, (%rsp)
    ret
outer:
    call skips_a_frame
    ud2
skips_a_frame:
    pop %rax
    rep ret
pops_arguments:
    ret $16
returns_twice:
    mov (%rsp), %r12
    bnd ret
retpoline:
    call 2f
1:  pause
    jmp 1b
2:  mov %r11, (%rsp)
    ret $8
