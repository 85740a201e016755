/*
 * Each way in which an instruction can reach memory, for comparison with Valgrind's lackey. It runs
 * on a stack of its own, so that all addresses are the same under both.
 */
    .intel_syntax noprefix
    .globl _start
_start:
    lea rsp, [rip + stack_top]
    lea rbx, [rip + buffer]

    /* Registers that are logged once, moved, added to and overwritten. */
    mov rax, [rbx]
    mov [rbx + 8], ax
    add rbx, 16
    add dword ptr [rbx], 1
    lea rcx, [rbx + 100]
    mov rdx, rcx
    sub rdx, 3
    mov [rdx], dl
    mov [rbx], rcx
    mov rdx, [rbx]
    mov [rdx], edx
    mov ecx, 5
    mov [rbx + rcx * 8 - 1], cl
    mov ch, 1
    mov [ebx + ecx], cl
    mov [rip + buffer], rcx
    movabs [buffer + 8], rax
    prefetcht0 [rbx]
    nop dword ptr [rbx]

    /* The recorder borrows r11. */
    mov r11, rbx
    mov [r11 + 1], r11
    imul r11d, ecx, 2
    mov [rbx + r11], r15
    mov [rbx + r11 * 2], r11
    xchg r11, rbx
    mov [r11 + rbx], rax
    xchg r11, rbx

    /* A loop that is entered by falling into it, and a block too long for one fragment. */
    mov ecx, 20000
    mov [rbx], ecx
1:  movzx eax, cl
    mov [rbx + rax], cl
    mov [rbx + 4], ecx
    dec ecx
    jnz 1b
    .rept 200
    mov [rbx], rbx
    mov rbx, [rbx]
    mov [rbx + 8], rbx
    .endr

    /* The stack. */
    push rbx
    push qword ptr [rsp]
    pop qword ptr [rsp + 8]
    pushfq
    popfq
    push rbp
    mov rbp, rsp
    sub rsp, 100
    and rsp, -64
    mov [rsp], rax
    mov eax, 24
    sub rsp, rax
    push rax
    leave
    call function
    lea rax, [rip + function]
    mov [rbx + 32], rax
    call [rbx + 32]
    push rax
    call popping_function
    mov [rbx + 40], rsp
    lea rsp, [rsp - 200]
    push rax
    mov rsp, [rbx + 40]
    push rax
    lea rax, [rip + 2f]
    mov [rbx + 48], rax
    mov ecx, 6
    jmp [rbx + rcx * 8]
2:
    /* Strings. */
    mov rsi, rbx
    lea rdi, [rbx + 1000]
    movsq
    stosw
    lodsb
    mov ecx, 7
    rep movsd
    rep stosb
    std
    mov ecx, 3
    rep stosq
    cld
    lea rdi, [rip + text]
    mov al, 'c'
    mov ecx, 100
    repne scasb
    mov [rdi], al
    lea rsi, [rip + text]
    lea rdi, [rip + other_text]
    repe cmpsb
    mov [rsi], al

    /* Segments. */
    mov eax, 158 /* arch_prctl(ARCH_SET_FS) */
    mov edi, 0x1002
    lea rsi, [rbx + 2000]
    syscall
    mov fs:[8], rax
    mov eax, 158 /* arch_prctl(ARCH_SET_GS) */
    mov edi, 0x1001
    lea rsi, [rbx + 3000]
    syscall
    mov ecx, 16
    mov gs:[rcx + 8], rax

    /* Vectors, masks and gathers. */
    vmovdqu ymm9, [rip + mask]
    vmovdqu ymm10, [rip + indices]
    vmovups [rbx + 64], xmm9
    vmaskmovps [rbx + 128], ymm9, ymm10
    vpmaskmovq ymm1, ymm9, [rbx + 128]
    vmovdqu [rbx], ymm1
    vpcmpeqd ymm9, ymm9, ymm9 /* for a lane that is off, Valgrind reads the stack */
    vmovdqa ymm2, ymm9
    vpgatherdd ymm1, [rbx + ymm10 * 4 + 64], ymm2
    vmovdqu [rbx], ymm1
    vmovdqa ymm12, ymm9
    vgatherdpd ymm1, [rbx + xmm10 * 8 + 64], ymm12
    vmovdqu [rbx], ymm1
    vpmovsxdq ymm3, xmm10
    vpgatherqd xmm1, [rbx + ymm3 * 2 + 64], xmm9
    vmovdqu [rbx], ymm1

    mov eax, 60
    xor edi, edi
    syscall

function:
    ret
popping_function:
    ret 8

    .data
text:
    .ascii "abcdef"
other_text:
    .ascii "abxdef"
mask:
    .long -1, -1, 0, -1, 0, 0, -1, -1
indices:
    .long 3, -2, 7, 100, 4, 5, 60, -1
    .bss
    .balign 4096
buffer:
    .skip 8192
stack_top:
    .skip 64
    .section .note.GNU-stack, ""
