/* One instruction of each kind that ChampSim tells apart. */
    .intel_syntax noprefix
    .globl _start
_start:
    lea rbx, [rip + function]
    add rcx, qword ptr [rip + slot]
    call function
    call rbx
    call qword ptr [rip + slot]
    xor edi, edi
    jnz _start
    jz 1f
1:  lea rax, [rip + 2f]
    jmp rax
2:  jmp 3f
3:  addps xmm1, xmm2
    mov eax, 60
    syscall
function:
    ret

    .data
slot:
    .quad function
    .section .note.GNU-stack, ""
