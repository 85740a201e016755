#include "agent/code/watch.h"
#include "agent/runtime/entry.h"
#include "agent/signal/signal.h"
#include "agent/syscall/syscall.h"

/* pselect6 and io_pgetevents have no argument left for the size. */
struct mask_reference {
    uint64_t address, size;
};

static unsigned mask_argument(uint64_t number)
{
    switch (number) {
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
        return 1;
    case SYS_ppoll:
        return 4;
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
        return 5;
    default:
        return 6;
    }
}

static long take_held(struct thread *thread, uint64_t info)
{
    bool written = !info || program_write(info, &thread->held.info, sizeof thread->held.info);
    thread->held.info.si_signo = 0;
    return written ? SIGSEGV : -EFAULT;
}

/* The latest signalfd that takes SIGSEGV, which the kernel never sees pending. */
static long segv_file = -1;

long syscall_signalfd(struct thread *thread, const uint64_t call[7])
{
    uint64_t mask;
    long result = syscall_pass(thread, call);
    if (result >= 0 && program_read(&mask, call[2], sizeof mask) && mask & SIGNAL_BIT(SIGSEGV))
        segv_file = result;
    return result;
}

/* The kernel has a held signal back for the length of the call, and returns it if it is unread. */
long syscall_read(struct thread *thread, const uint64_t call[7])
{
    if (!thread->held.info.si_signo || (int)call[1] != segv_file)
        return syscall_writing(thread, call);
    if (!syscall_begin_atomic(thread))
        return SYSCALL_NOT_ENTERED;
    watch_before_kernel_write(call[2], call[3]);
    signal_set_real_mask(thread->signal_mask);
    signal_requeue(&thread->held.info);
    thread->held.info.si_signo = 0;
    long result = syscall_pass(thread, call);
    signal_block_all();
    signal_unblock(thread);
    return result;
}

long syscall_wait(struct thread *thread, const uint64_t call[7])
{
    unsigned index = mask_argument(call[0]);
    struct mask_reference reference = {call[index], 0};
    uint64_t mask, real[7];
    if (!call[index] || (index == 6 && !program_read(&reference, call[index], sizeof reference)) ||
        !reference.address || !program_read(&mask, reference.address, sizeof mask))
        return syscall_writing(thread, call);

    bool takes_signal = call[0] == SYS_rt_sigtimedwait;
    bool wants_held = thread->held.info.si_signo && !(mask & SIGNAL_BIT(SIGSEGV)) != takes_signal;
    if (wants_held && takes_signal)
        return take_held(thread, call[2]);
    long result = -EINTR;
    if (wants_held) {
        signal_keep(thread, &thread->held);
        thread->held.info.si_signo = 0;
    } else {
        uint64_t real_mask = mask & ~SIGNAL_BIT(SIGSEGV);
        reference.address = (uint64_t)&real_mask;
        memcpy(real, call, sizeof real);
        real[index] = index == 6 ? (uint64_t)&reference : reference.address;
        result = syscall_writing(thread, real);
    }
    thread->wait_mask = mask & ~UNBLOCKABLE;
    thread->wait_interrupted = result == -EINTR && thread->pending_count && !takes_signal;
    return result;
}
