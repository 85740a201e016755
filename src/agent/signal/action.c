#include "agent/code/watch.h"
#include "agent/runtime/entry.h"
#include "agent/signal/signal.h"

#define HARMLESS_BY_DEFAULT                                                                        \
    (SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) |       \
     SIGNAL_BIT(SIGTTOU) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH))

/* The kernel clears any other flag, so that programs can probe for new ones. */
#define KNOWN_FLAGS                                                                                \
    (SA_NOCLDSTOP | SA_NOCLDWAIT | SA_SIGINFO | SA_ONSTACK | SA_RESTART | SA_NODEFER |             \
     (uint64_t)SA_RESETHAND | FLAG_RESTORER | 0x800)

enum {
    MIN_STACK_SIZE = 2048
};

bool signal_kills(int number)
{
    return !(HARMLESS_BY_DEFAULT & SIGNAL_BIT(number));
}

void signal_set_real_action(int number, const struct action *action)
{
    SYS(rt_sigaction, number, action, 0, sizeof action->mask);
}

/* Signals that kill by default are caught too, so that the trace ends where the program does. */
static bool is_caught(const struct action *action, int number)
{
    return number == SIGSEGV || action->handler > (uint64_t)SIG_IGN ||
           (!action->handler && signal_kills(number) && number != SIGKILL && number != SIGSTOP);
}

void signal_install(const struct process *process, int number)
{
    struct action action = process->actions[number];
    if (is_caught(&action, number)) {
        action.flags &= SA_RESTART | SA_NOCLDSTOP | SA_NOCLDWAIT;
        action.flags |= SA_SIGINFO | SA_ONSTACK | FLAG_RESTORER;
        action.flags |= action.handler <= (uint64_t)SIG_IGN ? SA_RESTART : 0;
        action.handler = (uint64_t)signal_catch;
        action.restorer = (uint64_t)signal_restorer;
        action.mask = UINT64_MAX;
    }
    signal_set_real_action(number, &action);
}

void signal_take_over(struct process *process)
{
    for (int number = 1; number < SIGNAL_COUNT; number++) {
        struct action *action = &process->actions[number];
        SYS(rt_sigaction, number, 0, action, sizeof action->mask);
        /* Setting an action that ignores a signal would discard one that is pending. */
        if (is_caught(action, number))
            signal_install(process, number);
    }
}

void signal_give_back(const struct process *process)
{
    /* This discards the kicks that are still on their way. */
    signal_set_real_action(SIGSEGV, &(struct action){.handler = (uint64_t)SIG_IGN});
    for (int number = 1; number < SIGNAL_COUNT; number++)
        if (is_caught(&process->actions[number], number))
            signal_set_real_action(number, &process->actions[number]);
}

void signal_reset_handlers(struct process *process)
{
    for (int number = 1; number < SIGNAL_COUNT; number++) {
        struct action *action = &process->actions[number];
        bool handled = action->handler > (uint64_t)SIG_IGN;
        *action = (struct action){.handler = handled ? 0 : action->handler};
        if (handled)
            signal_install(process, number);
    }
}

void signal_set_real_mask(uint64_t mask)
{
    SYS(rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof mask);
}

void signal_block_all(void)
{
    signal_set_real_mask(~SIGNAL_BIT(SIGSEGV));
}

static void release_held(struct thread *thread)
{
    if (thread->held.info.si_signo && !(thread->signal_mask & SIGNAL_BIT(SIGSEGV))) {
        signal_keep(thread, &thread->held);
        thread->held.info.si_signo = 0;
    }
}

void signal_unblock(struct thread *thread)
{
    release_held(thread);
    if (!thread->pending_count)
        signal_set_real_mask(thread->signal_mask & ~SIGNAL_BIT(SIGSEGV));
}

void signal_requeue(const siginfo_t *info)
{
    SYS(rt_tgsigqueueinfo, SYS(getpid, 0), SYS(gettid, 0), info->si_signo, info);
}

void signal_kick(const struct thread *thread)
{
    siginfo_t info = {.si_signo = SIGSEGV, .si_code = SI_QUEUE};
    info.si_value.sival_ptr = (void *)AGENT_KICK;
    SYS(rt_tgsigqueueinfo, SYS(getpid, 0), thread->tid, SIGSEGV, &info);
}

long syscall_sigaction(struct thread *thread, const uint64_t call[7])
{
    int number = (int)call[1];
    struct action action;
    if (call[4] != sizeof action.mask)
        return -EINVAL;
    if (call[2] && !program_read(&action, call[2], sizeof action))
        return -EFAULT;
    if (number < 1 || number >= SIGNAL_COUNT || (call[2] && UNBLOCKABLE & SIGNAL_BIT(number)))
        return -EINVAL;
    lock_take(&space.lock);
    struct action old = thread->process->actions[number];
    if (call[2]) {
        action.mask &= ~UNBLOCKABLE;
        action.flags &= KNOWN_FLAGS;
        thread->process->actions[number] = action;
        signal_install(thread->process, number);
    }
    lock_drop(&space.lock);
    return !call[3] || program_write(call[3], &old, sizeof old) ? 0 : -EFAULT;
}

long syscall_sigprocmask(struct thread *thread, const uint64_t call[7])
{
    uint64_t old = thread->signal_mask, mask;
    if (call[4] != sizeof mask)
        return -EINVAL;
    if (call[2]) {
        if (!program_read(&mask, call[2], sizeof mask))
            return -EFAULT;
        if ((int)call[1] == SIG_BLOCK)
            mask |= old;
        else if ((int)call[1] == SIG_UNBLOCK)
            mask = old & ~mask;
        else if ((int)call[1] != SIG_SETMASK)
            return -EINVAL;
        uint64_t real = mask & ~SIGNAL_BIT(SIGSEGV);
        long result = guest_syscall(
            (uint64_t[7]){SYS_rt_sigprocmask, SIG_SETMASK, (uint64_t)&real, 0, sizeof real});
        if (result)
            return result;
        thread->signal_mask = mask & ~UNBLOCKABLE;
        release_held(thread);
    }
    return !call[3] || program_write(call[3], &old, sizeof old) ? 0 : -EFAULT;
}

long syscall_sigpending(struct thread *thread, const uint64_t call[7])
{
    uint64_t pending = 0;
    long result = guest_syscall((uint64_t[7]){SYS_rt_sigpending, (uint64_t)&pending, call[2]});
    pending |= thread->held.info.si_signo ? SIGNAL_BIT(SIGSEGV) : 0;
    return result || program_write(call[1], &pending, call[2]) ? result : -EFAULT;
}

bool signal_on_alternate_stack(const struct thread *thread, uint64_t sp)
{
    const stack_t *stack = &thread->alternate_stack;
    return !(stack->ss_flags & STACK_AUTODISARM) &&
           sp - (uint64_t)stack->ss_sp - 1 < stack->ss_size;
}

long signal_set_alternate_stack(struct thread *thread, const stack_t *stack)
{
    unsigned mode = stack->ss_flags & ~STACK_AUTODISARM;
    if (signal_on_alternate_stack(thread, thread->regs.gpr[RSP]))
        return -EPERM;
    if (mode != SS_DISABLE && mode != SS_ONSTACK && mode != 0)
        return -EINVAL;
    if (mode != SS_DISABLE && stack->ss_size < MIN_STACK_SIZE)
        return -ENOMEM;
    thread->alternate_stack = mode == SS_DISABLE ? (stack_t){.ss_flags = stack->ss_flags} : *stack;
    return 0;
}

long syscall_sigaltstack(struct thread *thread, const uint64_t call[7])
{
    stack_t old = thread->alternate_stack, stack;
    old.ss_flags &= (int)STACK_AUTODISARM;
    if (!old.ss_size)
        old.ss_flags |= SS_DISABLE;
    else if (signal_on_alternate_stack(thread, thread->regs.gpr[RSP]))
        old.ss_flags |= SS_ONSTACK;
    if (call[1]) {
        if (!program_read(&stack, call[1], sizeof stack))
            return -EFAULT;
        long result = signal_set_alternate_stack(thread, &stack);
        if (result)
            return result;
    }
    return !call[2] || program_write(call[2], &old, sizeof old) ? 0 : -EFAULT;
}
