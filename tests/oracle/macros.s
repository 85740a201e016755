# What programs without a C library need from Linux.

SYS_write = 1
SYS_mmap = 9
SYS_mprotect = 10
SYS_rt_sigaction = 13
SYS_rt_sigreturn = 15
SYS_setitimer = 38
SYS_getpid = 39
SYS_execve = 59
SYS_kill = 62
SYS_sigaltstack = 131
SYS_arch_prctl = 158
SYS_exit_group = 231
ARCH_SET_GS = 0x1001
ARCH_SET_FS = 0x1002

SIGILL = 4
SIGTRAP = 5
SIGFPE = 8
SIGUSR1 = 10
SIGSEGV = 11
SIGALRM = 14
HANDLER_FLAGS = 0x4c000004      # SA_NODEFER, SA_ONSTACK, SA_RESTORER and SA_SIGINFO

# Offsets in a handler's siginfo (rsi) and ucontext (rdx).
SI_ADDR = 16
SAVED_R8 = 40
SAVED_RBX = 128
SAVED_RSP = 160
SAVED_RIP = 168
SAVED_FLAGS = 176

.macro system_call number, first, second, third, fourth
    .ifnb \first
    mov \first, %rdi
    .endif
    .ifnb \second
    mov \second, %rsi
    .endif
    .ifnb \third
    mov \third, %rdx
    .endif
    .ifnb \fourth
    mov \fourth, %r10
    .endif
    mov $\number, %eax
    syscall
.endm

.macro exit status
    system_call SYS_exit_group, $\status
.endm

# Goes on if the condition holds, and exits with status 1 if not.
.macro expect condition
    j\condition .Lholds\@
    exit 1
.Lholds\@:
.endm

.macro expect_equal value, operand
    cmpq \value, \operand
    expect e
.endm

# Installs a handler that blocks every signal but SIGTRAP, whose handler stepping would then reset.
.macro handle signal, handler, restorer=signal_return, blocked=~(1<<(SIGTRAP-1))
    pushq $\blocked
    lea \restorer(%rip), %rax
    push %rax
    pushq $HANDLER_FLAGS
    lea \handler(%rip), %rax
    push %rax
    system_call SYS_rt_sigaction, $\signal, %rsp, $0, $8
    add $32, %rsp
.endm

.macro use_signal_stack
    .lcomm signal_stack, 65536
    pushq $65536
    pushq $0
    lea signal_stack(%rip), %rax
    push %rax
    system_call SYS_sigaltstack, %rsp, $0
    add $24, %rsp
.endm

.macro program
    .text
    .globl _start
_start:
.endm

.section .note.GNU-stack, "", @progbits
.text
signal_return:
    system_call SYS_rt_sigreturn
