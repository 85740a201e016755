#include "agent/syscall/syscall.h"

#include <asm/prctl.h>
#include <linux/sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/rseq.h>
#include <time.h>

#include "agent/code/watch.h"
#include "agent/log/flow.h"
#include "agent/runtime/entry.h"
#include "agent/signal/signal.h"

/*
 * Running our handler has made the kernel forget how long the call had left, so it starts again.
 * A sleeper that asks for the time left in a place of its own expects EINTR, and then loses none.
 */
static long resume_after_kick(struct thread *thread, const uint64_t call[7])
{
    uint64_t number = call[0];
    if (number == SYS_restart_syscall && thread->slot->interrupted_call)
        number = thread->regs.gpr[RAX] = thread->slot->interrupted_call;
    const uint64_t *times = number == SYS_nanosleep ? call + 1 : call + 3;
    bool relative_sleep =
        number == SYS_nanosleep || (number == SYS_clock_nanosleep && !(call[2] & TIMER_ABSTIME));
    return relative_sleep && times[1] && times[1] != times[0] ? -EINTR : SYSCALL_RESTART;
}

long syscall_pass(struct thread *thread, const uint64_t call[7])
{
    flow_rest(thread);
    long result = guest_syscall(call);
    flow_run(thread);
    /* The program has had no signal that would explain an interruption. */
    if (result == -EINTR && thread->kicked && !thread->pending_count)
        return resume_after_kick(thread, call);
    return result;
}

bool syscall_begin_atomic(struct thread *thread)
{
    signal_block_all();
    if (thread->attention)
        signal_unblock(thread);
    return !thread->attention;
}

static long run_natively(struct thread *thread, const char *reason)
{
    detach_request(thread, reason);
    return SYSCALL_NOT_ENTERED;
}

static long syscall_arch_prctl(struct thread *thread, const uint64_t call[7])
{
    if ((int)call[1] == ARCH_GET_GS)
        return program_write(call[2], &thread->gs_base, sizeof thread->gs_base) ? 0 : -EFAULT;
    if ((int)call[1] != ARCH_SET_GS)
        return syscall_writing(thread, call);
    if (call[2] >= (1UL << 47) - PAGE)
        return -EPERM;
    thread->gs_base = call[2];
    return 0;
}

/*
 * The kernel would not restart a critical section that runs in the cache. But glibc dies if the
 * call fails after it has once worked, so in an attached process it is kept for the detach, and
 * meanwhile the area reads as not registered.
 */
static long syscall_rseq(struct thread *thread, const uint64_t call[7])
{
    const int32_t no_cpu = RSEQ_CPU_ID_UNINITIALIZED;
    if (!space.had_rseq)
        return -ENOSYS;
    if (!program_write(call[1] + offsetof(struct rseq, cpu_id), &no_cpu, sizeof no_cpu))
        return -EFAULT;
    thread->rseq =
        (struct rseq_registration){call[3] & RSEQ_FLAG_UNREGISTER ? 0 : call[1], call[2], call[4]};
    return 0;
}

static long syscall_prctl(struct thread *thread, const uint64_t call[7])
{
    switch ((int)call[1]) {
    case PR_SET_SECCOMP:
        return syscall_seccomp(thread, call);
    case PR_SET_SYSCALL_USER_DISPATCH:
        if (call[2] != PR_SYS_DISPATCH_OFF)
            return run_natively(thread, "it handles its own system calls");
        break;
    case PR_SET_TSC:
        clock_use(0);
        break;
    default:
        break;
    }
    return syscall_writing(thread, call);
}

static long syscall_dispatch(struct thread *thread, const uint64_t call[7])
{
    switch (call[0]) {
    case SYS_rt_sigaction:
        return syscall_sigaction(thread, call);
    case SYS_rt_sigprocmask:
        return syscall_sigprocmask(thread, call);
    case SYS_rt_sigpending:
        return syscall_sigpending(thread, call);
    case SYS_sigaltstack:
        return syscall_sigaltstack(thread, call);
    case SYS_signalfd:
    case SYS_signalfd4:
        return syscall_signalfd(thread, call);
    case SYS_read:
        return syscall_read(thread, call);
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
    case SYS_io_pgetevents:
        return syscall_wait(thread, call);
    case SYS_clone:
    case SYS_clone3:
    case SYS_fork:
    case SYS_vfork:
        return syscall_clone(thread, call);
    case SYS_execve:
    case SYS_execveat:
        return syscall_exec(thread, call);
    case SYS_exit:
    case SYS_exit_group:
        return syscall_exit(thread, call);
    case SYS_mmap:
    case SYS_munmap:
    case SYS_mprotect:
    case SYS_pkey_mprotect:
    case SYS_mremap:
    case SYS_madvise:
    case SYS_shmat:
    case SYS_shmdt:
    case SYS_brk:
        return syscall_memory(thread, call);
    case SYS_getrlimit:
    case SYS_setrlimit:
    case SYS_prlimit64:
        return syscall_limit(thread, call);
    case SYS_mlockall: /* the session is large, and nearly all of it stays untouched */
        return syscall_pass(thread, (uint64_t[7]){call[0], call[1] | (call[1] ? MCL_ONFAULT : 0)});
    case SYS_arch_prctl:
        return syscall_arch_prctl(thread, call);
    case SYS_prctl:
        return syscall_prctl(thread, call);
    case SYS_seccomp:
        return syscall_seccomp(thread, call);
    case SYS_rseq:
        return syscall_rseq(thread, call);
    case SYS_ptrace:
        if (call[1] == PTRACE_TRACEME)
            return run_natively(thread, "it asks to be traced by its parent");
        return syscall_writing(thread, call);
    case SYS_unshare:
    case SYS_setns:
        thread->process->foreign_pids |= call[0] == SYS_setns || call[1] & CLONE_NEWPID;
        return syscall_pass(thread, call);
    default:
        return syscall_writing(thread, call);
    }
}

void syscall_run(struct thread *thread, unsigned size)
{
    uint64_t *gpr = thread->regs.gpr, pc = thread->regs.pc, rcx = gpr[RCX], r11 = gpr[R11];
    struct sky_event event = {
        .kind = SKY_EVENT_SYSCALL,
        .time = clock_now(),
        .syscall = {(uint32_t)gpr[RAX],
                    {gpr[RDI], gpr[RSI], gpr[RDX], gpr[R10], gpr[R8], gpr[R9]}}};
    const uint64_t *call = event.values;
    struct progress before = flow_checkpoint(thread);
    thread->regs.pc = gpr[RCX] = pc + size;
    gpr[R11] = thread->regs.flags | (thread->stepping ? FLAG_TRAP : 0);
    flow_count(thread, 1);
    flow_event(thread, &event);

    if (thread->strict && !seccomp_strict_allows(call[0]))
        SYS(kill, SYS(getpid, 0), SIGKILL);
    if (call[0] == SYS_rt_sigreturn) {
        syscall_sigreturn(thread);
        return;
    }
    long result = syscall_dispatch(thread, call);
    if (result == SYSCALL_NOT_ENTERED) {
        thread->regs.pc = pc;
        gpr[RCX] = rcx;
        gpr[R11] = r11;
        flow_count(thread, -1);
        flow_undo(thread, &before);
        return;
    }
    flow_event(thread, &(struct sky_event){.kind = SKY_EVENT_SYSCALL_RESULT,
                                           .time = clock_now(),
                                           .result.value = result});
    if (result == SYSCALL_RESTART)
        flow_jump(thread, pc + size - 2);
    else
        gpr[RAX] = result;
}
