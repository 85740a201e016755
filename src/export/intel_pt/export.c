/*
 * perf keeps one view of each process and decodes in time order, so the threads are merged by time
 * here too: each runs until its next event with a time, and then the earliest goes on.
 */
#include "base/heap.h"
#include "export/intel_pt/packets.h"
#include "export/intel_pt/view.h"
#include "export/perf.h"
#include "flow/block_insn.h"

enum {
    EXPORT_BATCH = 256, /* steps; their packets must fit in PACKETS_SLACK */
    /* What a block's user[] holds, each plus 1. */
    BLOCK_EPOCH = 0, /* of the view when the block was last found in it */
    BLOCK_TRANSFER = 1,
};

struct export_thread {
    uint32_t index, process;
    struct records_task task;
    struct sky_cursor *cursor; /* NULL unless it has started and not ended */
    struct packets packets;
    uint32_t queue;
    uint64_t offset;
};

struct export_job {
    struct sky_trace *trace;
    const struct sky_selection *selection;
    struct records records;
    struct view view;
    struct export_thread *threads;
    bool *announced; /* by process */
    uint32_t queue_count;
    sky_heap waiting;
    struct sky_perf_export *result;
};

static enum sky_transfer export_transfer(const struct sky_block *block, unsigned index)
{
    struct sky_insn insn = sky_block_insn(block, index);
    return sky_x86_transfer(block->bytes + block->offsets[index], &insn);
}

/* Makes sure that perf will see the step's instructions. */
static int export_check_code(struct export_job *job, struct export_thread *thread,
                             const struct sky_step *step)
{
    struct sky_block *block = step->block;
    unsigned start = block->offsets[step->first], end = block->offsets[step->first + step->count];
    struct view_code code = {.process = thread->process,
                             .space = block->space,
                             .generation = block->generation,
                             .task = thread->task,
                             .address = block->address + start,
                             .bytes = block->bytes + start,
                             .size = end - start};
    if (sky_trace_space(job->trace, block->space)->arch != SKY_ARCH_X86_64)
        return sky_fail(SKY_ERR_UNSUPPORTED, "Intel PT holds x86-64 code only, and this is %s",
                        sky_arch_name(sky_trace_space(job->trace, block->space)->arch));
    if (code.address + code.size < code.address)
        return sky_fail(SKY_ERR_DAMAGED, "code runs past the end of the address space");
    if (!view_shows(&job->view, &code)) {
        packets_disable(&thread->packets);
        SKY_TRY(view_reveal(&job->view, &code));
    }
    if (step->count == block->count) {
        block->user[BLOCK_EPOCH] = job->view.epoch + 1;
        block->user[BLOCK_TRANSFER] = export_transfer(block, block->count - 1U) + 1;
    }
    return 0;
}

static int export_run(struct export_job *job, struct export_thread *thread,
                      const struct sky_step *step)
{
    struct sky_block *block = step->block;
    struct packets *packets = &thread->packets;
    if (SKY_UNLIKELY(block->user[BLOCK_EPOCH] != job->view.epoch + 1))
        SKY_TRY(export_check_code(job, thread, step));
    uint64_t start = sky_block_address(block, step->first);
    if (SKY_UNLIKELY(!packets->enabled || packets->ip != start)) {
        packets_disable(packets);
        packets_enable(packets, start, records_tick(&job->records, 0));
    }
    unsigned last = step->first + step->count - 1U;
    enum sky_transfer transfer = SKY_LIKELY(step->count == block->count)
                                     ? block->user[BLOCK_TRANSFER] - 1
                                     : export_transfer(block, last);
    packets_run(packets, transfer, sky_block_address(block, last + 1), step->next, step->taken);
    return 0;
}

static int export_poke(struct export_job *job, struct export_thread *thread,
                       const struct sky_event *event)
{
    if (event->poke.old_size > event->data_size || event->data_size > RECORDS_MAX_POKE)
        return 0; /* the new code still comes into view when it runs */
    uint16_t new_size = (uint16_t)(event->data_size - event->poke.old_size);
    records_poke(&job->records, thread->task, event->poke.address, event->data,
                 (uint16_t)event->poke.old_size, new_size);
    return view_forget(&job->view, thread->process, event->poke.address, new_size);
}

/* The last part of the path in `size` bytes that need not end in a NUL. */
static void export_name_after(struct export_job *job, struct export_thread *thread,
                              const char *path, size_t size, bool exec)
{
    size = size ? strnlen(path, size) : 0;
    const char *slash = size ? memrchr(path, '/', size) : NULL;
    size_t start = slash ? (size_t)(slash + 1 - path) : 0;
    char name[16] = "";
    if (size)
        memcpy(name, path + start, SKY_MIN(size - start, sizeof name - 1));
    records_name(&job->records, thread->task, name, exec);
}

static int export_event(struct export_job *job, struct export_thread *thread,
                        const struct sky_event *event)
{
    if (event->kind == SKY_EVENT_TEXT_POKE) {
        packets_disable(&thread->packets);
        return export_poke(job, thread, event);
    }
    if (event->kind == SKY_EVENT_EXEC) {
        packets_disable(&thread->packets);
        export_name_after(job, thread, event->data, event->data_size, true);
        view_clear(&job->view, thread->process);
    } else if (event->kind == SKY_EVENT_GAP) {
        packets_overflow(&thread->packets);
    }
    return 0;
}

static int export_flush(struct export_job *job, struct export_thread *thread)
{
    records_packets(&job->records, thread->queue, thread->task.tid, &thread->offset,
                    thread->packets.buffer, thread->packets.size);
    job->result->packet_bytes += thread->packets.size;
    SKY_TRY(packets_taken(&thread->packets));
    return sky_out_status(job->records.out);
}

static int export_start(struct export_job *job, struct export_thread *thread)
{
    const struct sky_process *process = sky_trace_process(job->trace, thread->process);
    const struct sky_process *parent = sky_trace_process(job->trace, process->parent);
    bool is_first = !job->announced[thread->process];
    job->announced[thread->process] = true;
    if (is_first && parent)
        records_fork(&job->records, (struct records_task){process->pid, process->pid}, parent->pid);
    if (!is_first && thread->task.tid != process->pid)
        records_fork(&job->records, thread->task, process->pid);
    const char *name = sky_trace_thread(job->trace, thread->index)->name;
    if (*name)
        records_name(&job->records, thread->task, name, false);
    else
        export_name_after(job, thread, process->command, process->command_size, false);

    thread->queue = job->queue_count++;
    SKY_TRY(packets_open(&thread->packets));
    SKY_TRY(sky_cursor_open(job->trace, &thread->cursor));
    const struct sky_selection *selection = job->selection;
    return sky_cursor_seek(thread->cursor, thread->index, selection->from,
                           selection->to ? selection->to : SKY_END);
}

static void export_release(struct export_thread *thread)
{
    sky_cursor_close(thread->cursor);
    thread->cursor = NULL;
    packets_close(&thread->packets);
}

static int export_end(struct export_job *job, struct export_thread *thread)
{
    packets_disable(&thread->packets);
    job->result->lost_loop |= thread->packets.lost_loop;
    SKY_TRY(export_flush(job, thread));
    records_exit(&job->records, thread->task);
    export_release(thread);
    return 0;
}

/* Runs a thread up to its next event with a time, and queues it for then; or to its end. */
static int export_turn(struct export_job *job, struct export_thread *thread)
{
    struct sky_step steps[EXPORT_BATCH];
    for (int count; (count = sky_cursor_read(thread->cursor, steps, EXPORT_BATCH));) {
        SKY_TRY(count);
        const struct sky_event *event = steps[count - 1].event;
        for (int i = 0; i < count - (event != NULL); i++)
            SKY_TRY(export_run(job, thread, &steps[i]));
        if (event)
            SKY_TRY(export_event(job, thread, event));
        if (thread->packets.size >= PACKETS_FULL)
            SKY_TRY(export_flush(job, thread));
        if (event && event->time) {
            packets_disable(&thread->packets);
            return sky_heap_push(&job->waiting, event->time, thread->index);
        }
    }
    return export_end(job, thread);
}

/* Queues each selected thread for the time of its first event. */
static int export_queue_threads(struct export_job *job, struct sky_cursor *cursor)
{
    for (uint32_t i = 0; i < sky_trace_thread_count(job->trace); i++) {
        uint32_t first_chunk;
        if ((job->selection->threads && !job->selection->threads[i]) ||
            !sky_trace_thread_chunks(job->trace, i, &first_chunk))
            continue;
        const struct sky_thread *thread = sky_trace_thread(job->trace, i);
        struct records_task task = {sky_trace_process(job->trace, thread->process)->pid,
                                    thread->tid};
        job->threads[i] =
            (struct export_thread){.index = i, .process = thread->process, .task = task};
        const struct sky_event *event;
        SKY_TRY(sky_cursor_seek_chunk(cursor, first_chunk));
        int found = sky_cursor_next_event(cursor, &event);
        SKY_TRY(found);
        SKY_TRY(sky_heap_push(&job->waiting, found ? event->time : 0, i));
    }
    return 0;
}

static int export_merge(struct export_job *job)
{
    struct sky_cursor *cursor;
    SKY_TRY(sky_cursor_open(job->trace, &cursor));
    int result = export_queue_threads(job, cursor);
    sky_cursor_close(cursor);
    SKY_TRY(result);
    while (job->waiting.count) {
        struct sky_heap_item next = sky_heap_pop(&job->waiting);
        struct export_thread *thread = &job->threads[next.index];
        records_tick(&job->records, next.key);
        if (!thread->cursor)
            SKY_TRY(export_start(job, thread));
        SKY_TRY(export_turn(job, thread));
    }
    if (!job->result->packet_bytes)
        return sky_fail(SKY_ERR_NOT_FOUND, "there are no instructions to export");
    job->result->wrote_code_file = job->view.code_file.pieces.count;
    SKY_TRY(records_end(&job->records));
    return code_file_write(&job->view.code_file);
}

int sky_export_perf(struct sky_trace *trace, const struct sky_selection *selection,
                    struct sky_out *out, const char *code_path, struct sky_perf_export *result)
{
    uint32_t thread_count = sky_trace_thread_count(trace);
    struct export_job job = {
        .trace = trace,
        .selection = selection,
        .view = {.trace = trace, .records = &job.records, .code_file.path = code_path},
        .threads = calloc(thread_count + 1, sizeof *job.threads),
        .announced = calloc(sky_trace_process_count(trace) + 1, sizeof *job.announced),
        .result = result,
    };
    *result = (struct sky_perf_export){0};
    records_begin(&job.records, out);
    int status = job.threads && job.announced ? export_merge(&job) : sky_fail_nomem();
    for (uint32_t i = 0; job.threads && i < thread_count; i++)
        export_release(&job.threads[i]);
    free(job.threads);
    free(job.announced);
    SKY_VEC_FREE(&job.waiting);
    view_free(&job.view);
    return status;
}
