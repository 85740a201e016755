#include "agent/code/watch.h"
#include "agent/log/flow.h"
#include "agent/runtime/entry.h"
#include "agent/signal/signal.h"

enum {
    RED_ZONE = 128,
    FLAG_DIRECTION = 0x400,
    FLAG_RESUME = 0x10000,
    DEBUG_TRAP = 1,
    PROTECTION_TRAP = 13,
};

static void log_signal(struct thread *thread, enum sky_event_kind kind, const siginfo_t *info)
{
    int number = info->si_signo;
    bool has_address = info->si_code > 0 && (number == SIGSEGV || number == SIGBUS ||
                                             number == SIGILL || number == SIGFPE);
    flow_event(thread, &(struct sky_event){.kind = kind,
                                           .time = clock_now(),
                                           .signal = {number, info->si_code,
                                                      has_address ? (uint64_t)info->si_addr : 0}});
}

/* rt_sigreturn sets the registers, the mask and the alternate stack in one step. */
static _Noreturn void leave(struct thread *thread)
{
    uint64_t sp = (uint64_t)__builtin_frame_address(0) - PAGE;
    uint64_t frame = frame_push(thread, sp, 0, &(struct signal){0});
    __asm__ volatile("wrgsbase %0" : : "r"(thread->gs_base) : "memory");
    signal_leave(frame_context(frame));
}

void signal_go_native(struct thread *thread)
{
    signal_set_real_mask(UINT64_MAX);
    for (uint32_t i = 0; i < thread->pending_count; i++)
        signal_requeue(&thread->pending[i].info);
    if (thread->held.info.si_signo)
        signal_requeue(&thread->held.info);
    leave(thread);
}

/* The signal strikes once the program's registers are back, so that a core file shows those. */
static _Noreturn void die(struct thread *thread, const siginfo_t *info)
{
    signal_block_all();
    frame_size();
    log_signal(thread, SKY_EVENT_FATAL_SIGNAL, info);
    while (!threads_pause(thread))
        thread_obey_pause(thread);
    process_ending(thread, info->si_signo);
    signal_set_real_mask(UINT64_MAX);
    signal_set_real_action(info->si_signo, &(struct action){0});
    signal_requeue(info);
    thread->signal_mask = ~SIGNAL_BIT(info->si_signo);
    leave(thread);
}

/* Returns the frame, or 0 if there is no room for it. */
static uint64_t push(struct thread *thread, const struct action *action,
                     const struct signal *signal)
{
    stack_t *stack = &thread->alternate_stack;
    uint64_t sp = thread->regs.gpr[RSP] - RED_ZONE;
    bool on_alternate = signal_on_alternate_stack(thread, thread->regs.gpr[RSP]);
    if (action->flags & SA_ONSTACK && stack->ss_size && !signal_on_alternate_stack(thread, sp)) {
        sp = (uint64_t)stack->ss_sp + stack->ss_size;
        on_alternate = true;
    }
    uint64_t size = frame_size();
    if (!(action->flags & FLAG_RESTORER) || (on_alternate && sp - (uint64_t)stack->ss_sp < size))
        return 0;
    uint64_t frame = frame_push(thread, sp, action->restorer, signal);
    if (frame && stack->ss_flags & STACK_AUTODISARM)
        *stack = (stack_t){.ss_flags = SS_DISABLE};
    return frame;
}

static struct action take_action(struct process *process, int number)
{
    lock_take(&space.lock);
    struct action action = process->actions[number];
    if (action.flags & SA_RESETHAND && action.handler > (uint64_t)SIG_IGN) {
        process->actions[number].handler = 0;
        signal_install(process, number);
    }
    lock_drop(&space.lock);
    return action;
}

static void run_handler(struct thread *thread, const struct action *action,
                        const struct signal *signal)
{
    int number = signal->info.si_signo;
    uint64_t frame = push(thread, action, signal);
    if (!frame) {
        if (number == SIGSEGV)
            die(thread, &signal->info);
        signal_force_protection_fault(thread);
        return;
    }
    log_signal(thread, SKY_EVENT_SIGNAL, &signal->info);
    flow_jump(thread, action->handler);
    uint64_t *gpr = thread->regs.gpr;
    gpr[RSP] = frame;
    gpr[RDI] = number;
    gpr[RSI] = frame_info(frame);
    gpr[RDX] = frame_context(frame);
    gpr[RAX] = 0;
    thread->regs.flags &= ~(FLAG_DIRECTION | FLAG_RESUME);
    thread->stepping = false;
    frame_clear_vector_state();
    if (thread->wait_interrupted)
        thread->signal_mask = thread->wait_mask;
    thread->wait_interrupted = false;
    thread->signal_mask |= action->mask | (action->flags & SA_NODEFER ? 0 : SIGNAL_BIT(number));
}

static void deliver(struct thread *thread, const struct signal *signal)
{
    int number = signal->info.si_signo;
    uint64_t mask = thread->wait_interrupted ? thread->wait_mask : thread->signal_mask;
    if (mask & SIGNAL_BIT(number)) {
        if (number == SIGSEGV)
            thread->held = *signal;
        else
            signal_requeue(&signal->info);
        return;
    }
    struct action action = take_action(thread->process, number);
    if (action.handler > (uint64_t)SIG_IGN)
        run_handler(thread, &action, signal);
    else if (!action.handler && !signal_kills(number))
        signal_requeue(&signal->info);
    /* The first process of a pid namespace ignores what it does not handle. */
    else if (!action.handler && SYS(getpid, 0) != 1)
        die(thread, &signal->info);
}

void signal_deliver(struct thread *thread)
{
    thread->kicked = false;
    if (!thread->pending_count)
        return;
    signal_block_all();
    for (uint32_t done = 0;; done++) {
        /* A SIGSEGV can still be added meanwhile. */
        uint32_t count = done;
        if (atomic_compare_exchange_strong(&thread->pending_count, &count, 0))
            break;
        deliver(thread, &thread->pending[done]);
    }
    thread->wait_interrupted = false;
    signal_unblock(thread);
}

void signal_force(struct thread *thread, const struct signal *signal)
{
    int number = signal->info.si_signo;
    struct action action = take_action(thread->process, number);
    if (action.handler <= (uint64_t)SIG_IGN || thread->signal_mask & SIGNAL_BIT(number))
        die(thread, &signal->info);
    run_handler(thread, &action, signal);
    signal_unblock(thread);
}

void signal_force_protection_fault(struct thread *thread)
{
    signal_force(thread, &(struct signal){.info = {.si_signo = SIGSEGV, .si_code = SI_KERNEL},
                                          .trap = PROTECTION_TRAP});
}

void signal_step(struct thread *thread)
{
    if (thread->stepping)
        signal_force_step(thread);
}

void signal_force_step(struct thread *thread)
{
    struct signal trap = {.info = {.si_signo = SIGTRAP, .si_code = TRAP_TRACE}, .trap = DEBUG_TRAP};
    trap.info.si_addr = (void *)thread->regs.pc;
    signal_force(thread, &trap);
}

void syscall_sigreturn(struct thread *thread)
{
    struct context context;
    struct registers regs;
    if (!program_read(&context, thread->regs.gpr[RSP], sizeof context) ||
        !frame_restore_vector_state((uint64_t)context.machine.fpregs)) {
        signal_force_protection_fault(thread);
        return;
    }
    context_read(&context, &regs);
    flow_event(thread, &(struct sky_event){.kind = SKY_EVENT_SIGNAL_RETURN, .time = clock_now()});
    flow_jump(thread, regs.pc);
    memcpy(thread->regs.gpr, regs.gpr, sizeof regs.gpr);
    signal_set_flags(thread, regs.flags);
    signal_set_alternate_stack(thread, &context.stack);
    thread->signal_mask = context.mask & ~UNBLOCKABLE;
    signal_unblock(thread);
}
