/* x86-64 without a C library, so that it runs alike on every CPU: loops, rep, calls and jumps. */
        .globl  _start
_start: mov     $300, %ebx
1:      lea     -512(%rsp), %rdi
        mov     %ebx, %ecx
        and     $7, %ecx
        rep stosb
        lea     even(%rip), %rax
        test    $1, %bl
        jz      2f
        lea     odd(%rip), %rax
2:      call    *%rax
        mov     $3, %ecx
3:      loop    3b
        mov     $39, %eax               /* getpid */
        syscall
        dec     %ebx
        jnz     1b
        mov     $231, %eax              /* exit_group */
        xor     %edi, %edi
        syscall

odd:    call    even                    /* whose return leads to itself */
even:   ret

        .section .note.GNU-stack, "", @progbits
