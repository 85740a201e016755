/*
 * Leaving a process to run natively. Its signal handlers can only be given back once no thread is
 * in translated code or in a system call of ours, so the threads meet first, and leave together.
 */
#include "agent/code/watch.h"
#include "agent/log/flow.h"
#include "agent/log/recorder.h"
#include "agent/signal/signal.h"
#include "agent/thread.h"
#include "agent/translate/cache.h"

void detach_request(struct thread *thread, const char *reason)
{
    const char *none = NULL;
    atomic_compare_exchange_strong(&thread->process->detach_reason, &none, reason);
    thread_alert(thread);
}

/* Returns whether all threads of the process are ready to leave, and hurries those that are not. */
static bool detach_gather(struct process *process)
{
    lock_take(&space.lock);
    bool ready = !process->unbooted;
    EACH_THREAD(other) {
        if (other->process != process || other->detach_ready)
            continue;
        ready = false;
        thread_alert(other);
        if (other->resting)
            signal_kick(other);
    }
    lock_drop(&space.lock);
    return ready;
}

/* The image and the threads' stacks are still in use. A later attach replaces them. */
static void detach_free_memory(void)
{
    cache_stop();
    for (enum pool pool = POOL_SHAPES; pool < POOL_COUNT; pool++)
        pool_release(pool);
    SYS(munmap, AGENT_SESSION, space.session_size);
}

static void detach_finish(struct thread *thread)
{
    struct process *process = thread->process;
    bool shared = false;
    lock_take(&space.lock);
    watch_suspect(0, UINT64_MAX);
    EACH_THREAD(other)
        shared |= other->process != process;
    lock_drop(&space.lock);
    signal_give_back(process);
    if (!shared)
        detach_free_memory();
    process->detached = true;
}

void detach_thread(struct thread *thread)
{
    struct process *process = thread->process;
    const char *reason = process->detach_reason;
    signal_block_all();
    frame_size();
    flow_event(thread, &(struct sky_event){.kind = SKY_EVENT_GAP,
                                           .time = clock_now(),
                                           .gap.reason = SKY_GAP_DETACHED,
                                           .data = reason,
                                           .data_size = strlen(reason)});
    flow_rest(thread);
    thread->detach_ready = true;
    if (!atomic_exchange(&process->detach_led, true)) {
        while (!detach_gather(process))
            pause_briefly();
        recorder_settle(thread);
        memcpy(thread->slot->request.text, reason, strlen(reason) + 1);
        recorder_ask_last(thread, REQUEST_DETACH);
        detach_finish(thread);
    }
    while (!process->detached)
        pause_briefly();
    if (thread->rseq.address)
        SYS(rseq, thread->rseq.address, thread->rseq.size, 0, thread->rseq.signature);
    signal_go_native(thread);
}
