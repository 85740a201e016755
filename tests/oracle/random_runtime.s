# The fixed part of every random program. It calls `round` ROUNDS times, then writes its state.
# Given an argument, it runs the very same instructions under a storm of timer signals. Their
# handler is alone in the section .tick, so that a test can take it out of the trace.

.include "macros.s"

TICK_MICROSECONDS = 50
FRAME_REGISTERS = 17            # r8 to rip, in a ucontext
DEFINED_FLAGS = 0xcd5
DIRECTION_FLAG = 0x400

# Adds an operand to the digest.
.macro mix operand
    add \operand, %rax
    imul $0x2c1b3c6d, %rax, %rax
    rol $23, %rax
.endm

program
    mov (%rsp), %rax
    dec %rax
    imul $TICK_MICROSECONDS, %rax
    mov %rax, timer+8(%rip)
    mov %rax, timer+24(%rip)
    lea stack_top(%rip), %rsp
    call relocate
    use_signal_stack
    .irp signal, SIGILL, SIGTRAP, SIGFPE, SIGSEGV
    handle \signal, on_fault
    .endr
    handle SIGALRM, on_tick, tick_return
    lea data(%rip), %rsi
    system_call SYS_arch_prctl, $ARCH_SET_FS, %rsi
.if USES_GS
    lea data+64(%rip), %rsi
    system_call SYS_arch_prctl, $ARCH_SET_GS, %rsi
.endif
    lea timer(%rip), %rsi
    system_call SYS_setitimer, $0, %rsi, $0

    offset = 0
    .irp register, rax, rcx, rdx, rbx, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
    mov data+offset(%rip), %\register
    offset = offset + 8
    .endr
1:  call round
    decq rounds(%rip)
    jnz 1b

    call digest
    call save_vectors
    lea state(%rip), %rsi
    system_call SYS_write, $1, %rsi, $state_end-state
    lea data(%rip), %rsi
    lea data_end(%rip), %rdx
    sub %rsi, %rdx
    system_call SYS_write, $1, %rsi, %rdx
    exit 0

# A position-independent build has no loader, and only relative relocations.
relocate:
    lea __ehdr_start(%rip), %rbx
    lea relocations(%rip), %rsi
    lea relocations_end(%rip), %rdi
1:  cmp %rdi, %rsi
    jae 2f
    mov (%rsi), %rax
    mov 16(%rsi), %rdx
    add %rbx, %rdx
    mov %rdx, (%rbx,%rax)
    add $24, %rsi
    jmp 1b
2:  ret

# Adds the flags and all registers to the digest, and changes none of them.
digest:
    push %rax
    pushf
    mov (%rsp), %rax
    and $DEFINED_FLAGS, %eax
    mix hash(%rip)
    mix 8(%rsp)
    .irp register, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
    xor %\register, %rax
    rol $7, %rax
    .endr
    mov %rax, hash(%rip)
    andq $DEFINED_FLAGS, (%rsp)
    popf
    pop %rax
    ret

save_vectors:
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    .if USES_AVX512
    vmovdqu64 %zmm\n, vectors+128*\n(%rip)
    .elseif USES_AVX2
    vmovdqu %ymm\n, vectors+128*\n(%rip)
    .else
    movdqu %xmm\n, vectors+128*\n(%rip)
    .endif
    .endr
    .if USES_AVX512
    .irp n, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
    vmovdqu64 %zmm\n, vectors+128*(\n-16)+64(%rip)
    .endr
    .endif
    ret

# Digests all that the signal frame says about the fault, and resumes where the program asked.
on_fault:
    mov SAVED_FLAGS(%rdx), %rax
    and live_flags(%rip), %rax
    andq $~DEFINED_FLAGS, SAVED_FLAGS(%rdx)
    or %rax, SAVED_FLAGS(%rdx)
    movq $DEFINED_FLAGS, live_flags(%rip)
    mix hash(%rip)
    mix SI_ADDR(%rsi)
    mix %rdi
    mov $FRAME_REGISTERS, %ecx
1:  xor SAVED_R8-8(%rdx,%rcx,8), %rax
    rol $7, %rax
    loop 1b
    mov %rax, hash(%rip)
    mov resume(%rip), %rax
    mov %rax, SAVED_RIP(%rdx)
    ret

.section .tick, "ax"
# Spoils the digest unless the saved RIP is the program's: in its code, or a jump near null.
on_tick:
    mov SAVED_RIP(%rdx), %r11
    cmp $256, %r11
    jb 1f
    lea __ehdr_start(%rip), %r10
    cmp %r10, %r11
    jb 2f
    lea text_end(%rip), %r10
    cmp %r10, %r11
    jb 1f
2:  mov %r11, stray_rip(%rip)
1:  pcmpeqd %xmm0, %xmm0
    ret
tick_return:
    system_call SYS_rt_sigreturn

.data
rounds: .quad ROUNDS
timer: .zero 32
resume: .quad 0
live_flags: .quad DEFINED_FLAGS
state:
hash: .quad 0
stray_rip: .quad 0
vectors: .zero 32*64
state_end:

.bss
.balign 64
    .zero 65536
stack_top:
