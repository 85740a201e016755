/*
 * The flight recorder. The recorder's writer then fills a spool, a file without a name beside the
 * output, with all but the flow of running threads, which record/history.h keeps. A trace is a copy
 * of the spool plus that history, packed down to the last instructions.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/out.h"
#include "flow/pack.h"
#include "record/history.h"
#include "record/recorder.h"
#include "record/tracee.h"
#include "stack/unwind.h"

enum {
    PACK_LEVEL = 3,
    MAX_SNAPSHOTS = 1000,
    SPARSE_BRANCHES = 64 /* few programs run more instructions than this for each branch */
};

struct spool {
    int fd;
    char path[32];
};

struct flight {
    struct spool spool;
    unsigned snapshots;
};

/* The threads that are at rest, and so can be unwound. */
struct resting {
    SKY_VEC(struct sky_unwound_thread) threads;
    SKY_VEC(uint32_t) slots;
};

static int spool_open(struct spool *spool, const char *output)
{
    struct sky_file file;
    SKY_TRY(sky_file_create(&file, output, SKY_MODE_PRIVATE));
    bool is_file = file.temporary;
    spool->fd = is_file ? fcntl(file.fd, F_DUPFD_CLOEXEC, 0) : -1;
    int status = spool->fd >= 0 ? 0
                 : is_file      ? sky_fail_errno("cannot write %s", output)
                                : sky_fail(SKY_ERR_USAGE,
                                           "--last writes a regular file, which %s is not", output);
    sky_file_discard(&file);
    snprintf(spool->path, sizeof spool->path, "/dev/fd/%d", spool->fd);
    return status;
}

/* The user knows the spool only as the output. */
static int spool_explain(int status, const struct spool *spool, const char *output)
{
    const char *message = sky_error_message(),
               *path = status < 0 ? strstr(message, spool->path) : NULL;
    if (!path)
        return status;
    return sky_fail(status, "%.*s%s%s", (int)(path - message), message, output,
                    path + strlen(spool->path));
}

/* Closes the spool's writer, and the spool. */
static int spool_pack(struct spool *spool, struct sky_writer *writer,
                      const struct sky_record_options *options, const char *output, uint64_t *size)
{
    struct sky_trace *trace = NULL;
    int status = sky_writer_close(writer, NULL);
    if (status == 0)
        status = sky_trace_open(spool->path, &trace);
    if (status == 0)
        status =
            sky_pack(trace, output,
                     &(struct sky_pack_options){.level = PACK_LEVEL, .last = options->last}, size);
    sky_trace_close(trace);
    close(spool->fd);
    return spool_explain(status, spool, output);
}

int flight_open(struct recorder *recorder)
{
    struct flight *flight = recorder->flight = calloc(1, sizeof *flight);
    if (!flight)
        return sky_fail_nomem();
    SKY_TRY(spool_open(&flight->spool, recorder->options->output));
    SKY_TRY(spool_explain(sky_writer_create(flight->spool.path, &recorder->writer), &flight->spool,
                          recorder->options->output));
    return history_open(recorder->options->last, recorder->writer, &recorder->history);
}

int flight_close(struct recorder *recorder)
{
    history_write(recorder->history, recorder->writer);
    history_close(recorder->history);
    int status = spool_pack(&recorder->flight->spool, recorder->writer, recorder->options,
                            recorder->options->output, &recorder->result->size);
    free(recorder->flight);
    return status;
}

static void thread_forget_callers(struct traced_thread *thread)
{
    free(thread->callers);
    thread->callers = NULL;
    thread->caller_count = 0;
}

/* Unwinding takes milliseconds, and a thread whose whole flow is kept does not need it. */
static bool thread_needs_callers(const struct recorder *recorder, const struct progress *progress)
{
    uint64_t branches = (uint64_t)progress->outcomes + progress->target_bytes;
    return progress->has_begun && progress->recording && !progress->running &&
           (progress->sequence || branches * SPARSE_BRANCHES > recorder->options->last);
}

static int resting_add(struct resting *resting, struct recorder *recorder, uint32_t index)
{
    struct traced_thread *thread = &recorder->threads[index];
    const struct slot *slot = &recorder->session->slots[index];
    thread_forget_callers(thread);
    thread->callers_at = slot->progress[slot->current & 1];
    if (!thread_needs_callers(recorder, &thread->callers_at))
        return 0;
    struct sky_unwound_thread unwound = {.capacity = SKY_COUNT_OF(slot->request.chain)};
    unwound.chain = thread->callers = malloc(sizeof slot->request.chain);
    if (!unwound.chain)
        return sky_fail_nomem();
    registers_to_kernel(&unwound.registers, &slot->registers);
    SKY_TRY(SKY_VEC_RESERVE(&resting->slots, resting->slots.count + 1));
    SKY_TRY(SKY_VEC_PUSH(&resting->threads, unwound));
    return SKY_VEC_PUSH(&resting->slots, index);
}

void flight_unwind(struct recorder *recorder, const struct traced_process *process)
{
    struct resting resting = {0};
    for (uint32_t i = 0; i < SKY_MIN(recorder->session->slots_seen, recorder->slot_count); i++)
        if (recorder->threads[i].process == process && resting_add(&resting, recorder, i) < 0)
            break;
    if (resting.threads.count)
        sky_unwind(process->pid, resting.threads.items, resting.threads.count);
    for (size_t i = 0; i < resting.threads.count; i++)
        recorder->threads[resting.slots.items[i]].caller_count = resting.threads.items[i].size;
    SKY_VEC_FREE(&resting.threads);
    SKY_VEC_FREE(&resting.slots);
}

bool flight_callers(const struct traced_thread *thread, const struct progress *progress,
                    struct sky_event *event)
{
    const struct progress *then = &thread->callers_at;
    *event = (struct sky_event){
        .kind = SKY_EVENT_CALL_CHAIN, .chain = thread->callers, .chain_size = thread->caller_count};
    return thread->caller_count && progress->sequence == then->sequence &&
           progress->start == then->start && progress->outcomes == then->outcomes &&
           progress->target_bytes == then->target_bytes;
}

void flight_end_thread(struct recorder *recorder, uint32_t index)
{
    const struct slot *slot = &recorder->session->slots[index];
    thread_forget_callers(&recorder->threads[index]);
    history_end_thread(recorder->history, recorder->threads[index].index,
                       slot->progress[slot->current & 1].sequence);
}

static int flight_write_snapshot(struct recorder *recorder, const char *path)
{
    struct spool spool;
    struct sky_writer *copy = NULL;
    SKY_TRY(spool_open(&spool, path));
    SKY_VEC_EACH(process, &recorder->processes)
        flight_unwind(recorder, *process);

    history_hold(recorder->history);
    for (uint32_t i = 0; i < SKY_MIN(recorder->session->slots_seen, recorder->slot_count); i++)
        if (recorder->threads[i].process && recorder->threads[i].process->space)
            chunk_peek(recorder, i);
    spaces_catch_up(recorder);
    int status = sky_writer_copy(recorder->writer, spool.path, &copy);
    history_write(recorder->history, copy);
    if (status == 0)
        return spool_pack(&spool, copy, recorder->options, path, NULL);
    close(spool.fd);
    return spool_explain(spool_explain(status, &spool, path), &recorder->flight->spool, path);
}

void flight_snapshot(struct recorder *recorder)
{
    const struct sky_record_options *options = recorder->options;
    unsigned number = recorder->flight->snapshots + 1;
    if (number > MAX_SNAPSHOTS)
        return;
    recorder->flight->snapshots = number;
    const char *suffix = strrchr(options->output, '.');
    if (!suffix || strcmp(suffix, ".sky") != 0)
        suffix = strchr(options->output, '\0');
    struct sky_out name = {0};
    sky_out_printf(&name, "%.*s.%u%s", (int)(suffix - options->output), options->output, number,
                   suffix);
    if (flight_write_snapshot(recorder, sky_out_string(&name)) < 0)
        options->note("snapshot %u is lost: %s", number, sky_error_message());
    else
        options->note("wrote the snapshot %s", sky_out_string(&name));
    if (number == MAX_SNAPSHOTS)
        options->note("that is the limit of %d snapshots; the trace itself goes on", MAX_SNAPSHOTS);
    sky_out_discard(&name);
}
