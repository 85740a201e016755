#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/proc.h"
#include "record/recorder.h"

enum {
    MAX_COMMAND = 32 << 10
};

void recorder_incomplete(struct recorder *recorder, const char *format, ...)
{
    char *reason = recorder->result->incomplete;
    if (*reason)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof recorder->result->incomplete, format, arguments);
    va_end(arguments);
    if (recorder->writer)
        sky_writer_incomplete(recorder->writer, reason);
}

struct traced_process *process_find(const struct recorder *recorder, pid_t pid)
{
    SKY_VEC_EACH(process, &recorder->processes)
        if ((*process)->pid == pid)
            return *process;
    return NULL;
}

void process_note_command(struct recorder *recorder, const struct traced_process *process)
{
    static char command[MAX_COMMAND];
    if (!recorder->writer)
        return;
    size_t size = sky_proc_read(process->pid, "cmdline", command, sizeof command);
    if (size)
        sky_writer_set_command(recorder->writer, process->index, command,
                               size + (command[size - 1] != '\0'));
}

struct traced_process *process_add(struct recorder *recorder, pid_t pid, uint32_t parent)
{
    struct traced_process *process = calloc(1, sizeof *process);
    if (!process || SKY_VEC_RESERVE(&recorder->processes, recorder->processes.count + 1)) {
        free(process);
        sky_fail_nomem();
        return NULL;
    }
    process->pid = pid;
    if (news_watch(recorder, process) < 0) {
        free(process);
        return NULL;
    }
    recorder->processes.items[recorder->processes.count++] = process;
    process->index = recorder->result->processes++;
    if (recorder->writer)
        sky_writer_add_process(recorder->writer,
                               &(struct sky_process){.pid = pid, .parent = parent});
    process_note_command(recorder, process);
    return process;
}

void thread_add(struct recorder *recorder, uint32_t slot, struct traced_process *process, pid_t tid)
{
    uint32_t index = recorder->result->threads++;
    if (recorder->writer)
        sky_writer_add_thread(recorder->writer, &(struct sky_thread){process->index, tid, NULL});
    process->threads++;
    recorder->threads[slot] =
        (struct traced_thread){.process = process, .index = index, .tid = tid};
    recorder->session->slots[slot].identity =
        (struct identity){process->index, index, process->space->index};
}

static struct traced_process *process_by_index(const struct recorder *recorder, uint32_t index)
{
    for (size_t i = recorder->processes.count; i--;)
        if (recorder->processes.items[i]->index == index)
            return recorder->processes.items[i];
    return NULL;
}

/* Its parent may have ended already, or have become another program. */
static struct traced_process *greet_process(struct recorder *recorder, uint32_t index,
                                            const struct traced_process *parent)
{
    const struct slot *slot = &recorder->session->slots[index];
    struct request origin = slot->request;
    pid_t pid = real_pid(slot, index);
    struct traced_process *stale = process_find(recorder, pid);
    if (stale && stale != parent)
        process_remove(recorder, stale);
    struct traced_process *process = process_add(recorder, pid, origin.creator.process);
    if (!process)
        return NULL;
    process->space = space_inherit(recorder, process, &origin);
    if (!process->space) {
        process_remove(recorder, process);
        return NULL;
    }
    return process;
}

void family_greet(struct recorder *recorder, uint32_t index, enum request_kind kind)
{
    const struct slot *slot = &recorder->session->slots[index];
    struct traced_process *process = process_by_index(recorder, slot->request.creator.process);
    if (kind == REQUEST_PROCESS)
        process = greet_process(recorder, index, process);
    if (process && process->space) {
        thread_add(recorder, index, process,
                   kind == REQUEST_PROCESS ? process->pid : real_tid(slot, process->pid));
        return;
    }
    /* A slot that stays unknown is refused whatever it asks, and its chunks are dropped. */
    recorder->session->slots[index].identity.thread = SKY_NONE;
    if (kind == REQUEST_PROCESS)
        recorder_incomplete(recorder, "a new process was lost: %s", sky_error_message());
}

static size_t ending_events(struct recorder *recorder, uint32_t index, struct sky_event *event)
{
    const struct traced_process *process = recorder->threads[index].process;
    const struct slot *slot = &recorder->session->slots[index];
    const struct progress *progress = &slot->progress[slot->current & 1];
    if (process->execing && !process->followed && index == process->exec_slot) {
        *event = (struct sky_event){.kind = SKY_EVENT_GAP,
                                    .gap.reason = SKY_GAP_UNTRACEABLE,
                                    .data = process->refusal,
                                    .data_size = strlen(process->refusal)};
        recorder_incomplete(recorder, "%s", process->refusal);
        return 1;
    }
    if (process->exiting || process->execing || !progress->running || !progress->recording)
        return 0;
    *event = (struct sky_event){.kind = SKY_EVENT_GAP, .gap.reason = SKY_GAP_KILLED};
    recorder_incomplete(recorder, "process %d was killed, so its last instructions are missing",
                        process->pid);
    return 1;
}

void thread_finish(struct recorder *recorder, uint32_t index, bool keep_slot)
{
    struct slot *slot = &recorder->session->slots[index];
    struct sky_event event;
    size_t count = ending_events(recorder, index, &event);
    recorder->result->instructions += slot->instructions;
    slot->instructions = 0;
    chunk_salvage(recorder, index, &event, count);
    if (keep_slot)
        return;
    if (recorder->flight)
        flight_end_thread(recorder, index);
    recorder->threads[index].process->threads--;
    session_free_slot(recorder, index);
}

void process_finish_threads(struct recorder *recorder, struct traced_process *process,
                            uint32_t kept)
{
    struct session *session = recorder->session;
    uint32_t count = SKY_MIN(session->slots_seen, recorder->slot_count);
    for (uint32_t i = 0; i < count; i++) {
        const struct slot *slot = &session->slots[i];
        if (recorder->threads[i].process) {
            if (recorder->threads[i].process != process || !slot->exiting)
                continue;
            process->exiting = true;
            if (!process->has_status)
                process->status = (int)slot->status;
            process->has_status = true;
        } else if (session->slot_states[i] && slot->is_thread &&
                   slot->request.creator.process == process->index) {
            /* It ran nothing: a thread greets the recorder first. */
            session_free_slot(recorder, i);
        }
    }
    for (uint32_t i = 0; i < count; i++)
        if (recorder->threads[i].process == process)
            thread_finish(recorder, i, i == kept);
    if (process->space)
        space_drop(recorder, process->space);
    process->space = NULL;
}

void process_remove(struct recorder *recorder, struct traced_process *process)
{
    bool had_threads = process->threads;
    process_finish_threads(recorder, process, SKY_NONE);
    /* Only SIGKILL ends a traced process without its agent knowing. */
    if (process->died && !process->has_status && !process->execing) {
        process->status = had_threads ? SIGKILL : process->last_thread_status;
        process->has_status = true;
    }
    recorder->result->any_signal |= process->has_status && WIFSIGNALED(process->status);
    if (process->has_status && recorder->writer)
        sky_writer_set_status(recorder->writer, process->index, process->status);
    close(process->pidfd);
    SKY_VEC_EACH(each, &recorder->processes)
        if (*each == process)
            *each = recorder->processes.items[--recorder->processes.count];
    free(process);
}
