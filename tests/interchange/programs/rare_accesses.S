/*
 * What lackey cannot run, or models in a way of its own. The accesses that an instruction must
 * show follow it, with addresses from the buffer at 0x10000000. An argument adds AVX-512.
 */
    .intel_syntax noprefix
    .globl _start
_start:
    mov r15, [rsp]
    mov ebx, 0x10000000
    lea rsp, [rbx + 0x800]
    mov eax, 0x1234
    xlatb                               /* = read 1 at 0x10000034 */
    mov ecx, -33
    bts [rbx + 16], ecx                 /* = modify 4 at 0x10000008 */
    lock cmpxchg [rbx], rcx             /* = modify 8 at 0x10000000 */
    pushw 1                             /* = write 2 at 0x100007fe */
    push rbx                            /* = write 8 at 0x100007f6 */
    pop rsp                             /* = read 8 at 0x100007f6 */
    pop rax                             /* = read 8 at 0x10000000 */
    lea rax, [rbx + 0x100]
    wrfsbase rax
    mov fs:[4], eax                     /* = write 4 at 0x10000104 */
    wrgsbase rbx
    mov gs:[4], eax                     /* = write 4 at 0x10000004 */
    mov rdi, rbx
    mov eax, 0x80008080
    movd xmm9, eax
    maskmovdqu xmm0, xmm9               /* = write 2 at 0x10000000, write 1 at 0x10000003 */
    lea rdi, [rbx + 0x40]
    mov ecx, 3
    std
    rep stosd                           /* = write 3x4 down-from 0x10000040 */
    cld
    vmovdqu xmm3, [rbx + 0x1000]        /* = read 16 at 0x10001000 */
    vpmovsxbd ymm12, xmm9
    vgatherdps xmm1, [rbx + xmm3 * 4], xmm12 /* = read 4 at 0x10000000, read 4 at 0x10000004, read 4 at 0x1000000c */
    cmp r15, 1
    je exit

    /* AVX-512 */
    mov rax, 0xc000000000000003
    kmovq k2, rax
    vmovdqu8 [rbx]{k2}, zmm0            /* = write 2 at 0x10000000, write 2 at 0x1000003e */
    mov eax, 0x8006
    kmovw k1, eax
    vpaddd zmm1{k1}, zmm0, [rbx]        /* = read 8 at 0x10000004, read 4 at 0x1000003c */
    vpermd zmm1{k1}, zmm0, [rbx]        /* = read 64 at 0x10000000 */
    vpcompressd [rbx]{k1}, zmm0         /* = write 12 at 0x10000000 */
    vmovdqu32 zmm25, [rbx + 0x1000]     /* = read 64 at 0x10001000 */
    kmovw k3, k1
    vpscatterdd [rbx + zmm25 * 8]{k3}, zmm0 /* = write 4 at 0x10000008, write 4 at 0x10000010, write 4 at 0x10000078 */
    vpmovzxdq ymm17, xmm25
    vpgatherqq ymm1{k1}, [rbx + ymm17]  /* = read 8 at 0x10000001, read 8 at 0x10000002 */
exit:
    mov eax, 60
    xor edi, edi
    syscall

    .data
    .skip 0x1000
    .long 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    .section .note.GNU-stack, ""
