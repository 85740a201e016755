/* The kernel does the exec, while the recorder holds the thread to put a new agent in. */
#include <fcntl.h>

#include "agent/code/watch.h"
#include "agent/log/flow.h"
#include "agent/log/recorder.h"
#include "agent/runtime/entry.h"
#include "agent/signal/signal.h"
#include "agent/syscall/syscall.h"

/* The new program inherits the mask, and whether SIGSEGV is ignored. */
static long exec_now(struct thread *thread, const uint64_t call[7], bool followed)
{
    const struct action *segv = &thread->process->actions[SIGSEGV];
    if (segv->handler == (uint64_t)SIG_IGN)
        signal_set_real_action(SIGSEGV, segv);
    flow_rest(thread);
    /* The recorder sets the mask of a program that it follows. */
    if (!followed)
        signal_set_real_mask(thread->signal_mask);
    long result = followed ? guest_syscall_now(call) : guest_syscall(call);
    signal_block_all();
    signal_install(thread->process, SIGSEGV);
    flow_run(thread);
    return result;
}

long syscall_exec(struct thread *thread, const uint64_t call[7])
{
    struct slot *slot = thread->slot;
    struct request *request = &slot->request;
    bool at = call[0] == SYS_execveat;
    recorder_settle(thread);
    request->directory = at ? (int)call[1] : AT_FDCWD;
    size_t size = program_read_text(request->text, call[1 + at], sizeof request->text - 1);
    request->text[size] = 0;
    /* A search of PATH fails this way many times, which the recorder need not hear of. */
    if (size && SYS(faccessat, request->directory, call[1 + at], 0) == -ENOENT)
        return -ENOENT;

    if (!syscall_begin_atomic(thread))
        return SYSCALL_NOT_ENTERED;
    long result = SYSCALL_NOT_ENTERED;
    if (threads_pause(thread)) {
        slot->signal_mask = thread->signal_mask;
        slot->address_space_bias = thread->process->address_space_bias;
        if (recorder_ask(thread, REQUEST_EXEC) && !SESSION->detaching)
            result = exec_now(thread, call, request->answer);
        recorder_ask(thread, REQUEST_EXEC_FAILED);
        threads_unpause(thread);
    }
    thread_alert(thread);
    signal_unblock(thread);
    return result;
}
