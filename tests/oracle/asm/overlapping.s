# The same bytes run as different instructions, depending on where they are entered.
.include "macros.s"
program
.lcomm counter, 8
    xor %ebx, %ebx
    mov $4, %ecx
again:
    test $1, %cl
    jz 1f+1
1:  mov $0xc3ffc3ff, %eax       # From its second byte: inc %ebx, twice.
    jz 2f+1
2:  lock incq counter(%rip)
    .byte 0xeb, 0xff, 0xc0      # A jump into its own last byte: inc %eax.
    call 3f+2
    call 3f
    loop again
    expect_equal $4, %rbx
    expect_equal $4, counter(%rip)
    exit 0

3:  movabs $0xc390909090909090, %rax
    ret
