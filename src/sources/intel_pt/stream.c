#include "sources/intel_pt/stream.h"

#include <stdio.h>
#include <sys/mman.h>

#include "base/progress.h"

enum {
    STREAM_STAMP_PERIOD = 100000, /* nanoseconds between time stamps, while tracing stays on */
};

/* --- Stretches: libipt wants its bytes in one piece. */

void pt_stream_close(struct pt_stream *stream)
{
    pt_qry_free_decoder(stream->decoder);
    if (stream->bytes)
        munmap(stream->bytes, stream->size);
    stream->decoder = NULL;
    stream->bytes = NULL;
}

/* How much of buffer `index` comes before the next one; all of it if they do not join. */
static uint64_t stream_join(const struct session_queue *queue, size_t index, bool *joins)
{
    const struct sky_perf_auxtrace *buffer = &queue->buffers.items[index], *next = buffer + 1;
    *joins = index + 1 < queue->buffers.count && next->offset >= buffer->offset &&
             next->offset - buffer->offset <= buffer->size &&
             !sky_map_find(&queue->losses, next->offset);
    return *joins ? next->offset - buffer->offset : buffer->size;
}

/* The copy goes to a temporary file, so that the kernel can page it out again. */
static int stream_gather(struct pt_stream *stream)
{
    FILE *file = tmpfile();
    if (!file)
        return sky_fail_errno("cannot create a temporary file");
    stream->reference = stream->queue->buffers.items[stream->next_buffer].reference;
    stream->size = stream->progress = 0;
    bool ok = true;
    for (bool joins = true; joins && ok; stream->next_buffer++) {
        uint64_t size = stream_join(stream->queue, stream->next_buffer, &joins);
        ok = sky_write_all(fileno(file), stream->queue->buffers.items[stream->next_buffer].bytes,
                           size) == 0;
        stream->size += size;
    }
    void *bytes = NULL;
    if (ok && stream->size)
        bytes = mmap(NULL, stream->size, PROT_READ, MAP_SHARED, fileno(file), 0);
    int result = ok && bytes != MAP_FAILED ? 0 : sky_fail_errno("cannot write a temporary file");
    fclose(file);
    stream->bytes = result < 0 ? NULL : bytes;
    return result;
}

static int stream_open_stretch(struct pt_stream *stream)
{
    SKY_TRY(stream_gather(stream));
    if (!stream->bytes)
        return 0;
    struct pt_config config = stream->setup->config;
    config.begin = stream->bytes;
    config.end = stream->bytes + stream->size;
    stream->decoder = pt_qry_alloc_decoder(&config);
    stream->synced = false;
    return stream->decoder ? 0 : sky_fail_nomem();
}

/* --- Time, threads and gaps. */

static void stream_set_time(struct pt_stream *stream, uint64_t counter)
{
    const struct pt_setup *setup = stream->setup;
    if (!setup->mult)
        return;
    counter |= stream->reference & 0xffULL << 56; /* packets hold 56 bits */
    uint64_t time =
        setup->zero + (uint64_t)((unsigned __int128)counter * setup->mult >> setup->shift);
    stream->time = SKY_MAX(stream->time, time);
}

static void stream_read_time(struct pt_stream *stream)
{
    uint64_t counter;
    if (pt_qry_time(stream->decoder, &counter, NULL, NULL) >= 0)
        stream_set_time(stream, counter);
}

/* Tells the thread where its last instruction led. */
static int stream_arrive(struct pt_stream *stream)
{
    return stream->ip && stream->thread ? sky_runs_arrive(stream->thread->runs, stream->ip) : 0;
}

/* Not before it is needed: until the first time is read, it is not known who is on the CPU. */
static int stream_find_thread(struct pt_stream *stream)
{
    if (SKY_LIKELY(stream->thread != NULL))
        return 0;
    stream->thread = session_thread(stream->setup->session, stream->queue);
    return stream->thread ? 0 : SKY_ERR_SYSTEM;
}

static int stream_event(struct pt_stream *stream, enum sky_event_kind kind)
{
    stream->stamped = stream->time;
    SKY_TRY(stream_find_thread(stream));
    SKY_TRY(stream_arrive(stream));
    return sky_runs_event(stream->thread->runs,
                          &(struct sky_event){.kind = kind, .time = stream->time});
}

/* The place is unknown until a packet gives an address. */
static int stream_lose(struct pt_stream *stream, enum sky_gap_reason reason)
{
    uint64_t address = stream->ip;
    SKY_TRY(stream_find_thread(stream));
    SKY_TRY(stream_arrive(stream));
    stream->ip = 0;
    stream->returns.depth = 0;
    return machine_gap(&stream->setup->session->machine, stream->thread, reason, address);
}

/* The packets and the code disagree, so nothing can be trusted until the next sync point. */
static int stream_reject(struct pt_stream *stream)
{
    stream->synced = false;
    return stream_lose(stream, SKY_GAP_DAMAGED);
}

/* --- Walking the code. */

/* The first `size` bytes of `code` ran. Returns 1, or 0 if they are not whole instructions. */
static int stream_ran(struct pt_stream *stream, const struct pt_code *code, size_t size)
{
    int result = machine_ran(&stream->setup->session->machine, stream->thread, stream->ip,
                             code->bytes, size);
    if (result == SKY_ERR_FORMAT)
        return stream_reject(stream);
    SKY_TRY(result);
    return 1;
}

/*
 * Runs the code that needs no packets. Gives the block that ends in a transfer which does, not yet
 * run; or NULL, if `stop` was reached or the place was lost.
 */
static int stream_walk(struct pt_stream *stream, uint64_t stop, const struct pt_code **last)
{
    uint64_t seen = 0; /* an earlier block, to notice a loop that would never end */
    *last = NULL;
    SKY_TRY(stream_find_thread(stream));
    for (uint64_t steps = 1; stream->ip && stream->ip != stop; steps++) {
        const struct pt_code *code = NULL;
        if (stream->is_64_bit)
            SKY_TRY(
                pt_blocks_find(&stream->setup->blocks, stream->thread->process, stream->ip, &code));
        if (!code)
            return stream_lose(stream, SKY_GAP_MISSING_CODE);
        if (stream->ip == seen)
            return stream_reject(stream);
        if (!(steps & (steps - 1)))
            seen = stream->ip;

        uint64_t end = stream->ip + code->size;
        bool stops_inside = stop > stream->ip && stop < end;
        if (!stops_inside && code->transfer > SKY_TRANSFER_CALL) {
            *last = code;
            return 0;
        }
        int ran = stream_ran(stream, code, stops_inside ? stop - stream->ip : code->size);
        if (ran <= 0)
            return ran;
        if (!stops_inside && code->transfer == SKY_TRANSFER_CALL)
            sky_pt_call(&stream->returns, SKY_TRANSFER_CALL, code->target, end);
        stream->ip = stops_inside ? stop : code->transfer ? code->target : end;
    }
    return 0;
}

/* Runs a block that stream_walk() gave, which leads to `next`. */
static int stream_transfer(struct pt_stream *stream, const struct pt_code *code, uint64_t next)
{
    int ran = stream_ran(stream, code, code->size);
    if (ran <= 0)
        return ran;
    if (code->transfer == SKY_TRANSFER_INDIRECT_CALL)
        sky_pt_call(&stream->returns, SKY_TRANSFER_INDIRECT_CALL, next, stream->ip + code->size);
    stream->ip = next;
    if (next && code->transfer == SKY_TRANSFER_TRAP)
        return stream_event(stream, SKY_EVENT_INTERRUPT);
    return code->resumes ? stream_event(stream, SKY_EVENT_INTERRUPT_RETURN) : 0;
}

/* Keeps libipt's answer. Returns 1 if it was one, else 0. */
static int stream_answer(struct pt_stream *stream, int status)
{
    if (status >= 0) {
        stream->status = status;
        return 1;
    }
    if (status != -pte_eos)
        return stream_reject(stream);
    stream->status = pts_eos;
    return 0;
}

/* Asks for an address, which is 0 if the packet has none. Returns as stream_answer(). */
static int stream_ask_target(struct pt_stream *stream, uint64_t *target)
{
    int status = pt_qry_indirect_branch(stream->decoder, target);
    if (status < 0 || (status & pts_ip_suppressed))
        *target = 0;
    stream_read_time(stream);
    return stream_answer(stream, status);
}

static int stream_branch(struct pt_stream *stream, const struct pt_code *code)
{
    bool is_return = code->transfer == SKY_TRANSFER_RETURN;
    uint64_t next = is_return ? sky_pt_return(&stream->returns) : 0;
    int taken = 0, status = -pte_bad_query;
    if (is_return || code->transfer == SKY_TRANSFER_CONDITIONAL)
        status = pt_qry_cond_branch(stream->decoder, &taken);
    bool has_target = code->transfer != SKY_TRANSFER_CONDITIONAL && status == -pte_bad_query;
    int answered = has_target ? stream_ask_target(stream, &next) : stream_answer(stream, status);
    if (answered <= 0)
        return answered;
    if (code->transfer == SKY_TRANSFER_CONDITIONAL)
        next = taken ? code->target : stream->ip + code->size;
    else if (!has_target && !taken)
        return stream_reject(stream);
    SKY_TRY(stream_transfer(stream, code, next));
    /* A compressed return whose call lies in a gap. */
    return next ? 0 : stream_lose(stream, SKY_GAP_MISSING_CODE);
}

/* With no place to apply them to, outcomes are skipped until an address comes. */
static int stream_skip(struct pt_stream *stream)
{
    int taken, status = pt_qry_cond_branch(stream->decoder, &taken);
    SKY_TRY(status == -pte_bad_query ? stream_ask_target(stream, &stream->ip)
                                     : stream_answer(stream, status));
    return 0;
}

/* --- Events. */

/* Something stopped the flow just before `at`. */
static int stream_interrupt(struct pt_stream *stream, uint64_t at)
{
    const struct pt_code *code;
    SKY_TRY(stream_walk(stream, at, &code));
    return code ? stream_reject(stream) : stream_arrive(stream);
}

/* The next transfer left what is traced, for `target` if that is not 0. */
static int stream_leave(struct pt_stream *stream, uint64_t target)
{
    const struct pt_code *code;
    SKY_TRY(stream_walk(stream, target, &code));
    if (code && code->transfer == SKY_TRANSFER_RETURN)
        sky_pt_return(&stream->returns);
    if (code)
        SKY_TRY(stream_transfer(stream, code, code->transfer == SKY_TRANSFER_TRAP ? 0 : target));
    SKY_TRY(stream_arrive(stream));
    stream->ip = 0;
    /* Only an address filter says where the flow went. */
    return target ? stream_lose(stream, SKY_GAP_REGION) : 0;
}

static int stream_apply(struct pt_stream *stream, const struct pt_event *event)
{
    bool has_ip = !event->ip_suppressed;
    switch (event->type) {
    case ptev_enabled:
        stream->ip = event->variant.enabled.ip;
        stream->stamped = 0;
        return 0;
    case ptev_disabled:
        return stream_leave(stream, has_ip ? event->variant.disabled.ip : 0);
    case ptev_async_disabled:
        SKY_TRY(stream_interrupt(stream, event->variant.async_disabled.at));
        stream->ip = 0;
        return 0;
    case ptev_async_branch:
        SKY_TRY(stream_interrupt(stream, event->variant.async_branch.from));
        SKY_TRY(stream_event(stream, SKY_EVENT_INTERRUPT));
        stream->ip = has_ip && stream->synced ? event->variant.async_branch.to : 0;
        return 0;
    case ptev_overflow:
        SKY_TRY(stream_lose(stream, SKY_GAP_OVERFLOW));
        stream->ip = has_ip ? event->variant.overflow.ip : 0;
        return 0;
    case ptev_exec_mode:
        stream->is_64_bit = event->variant.exec_mode.mode == ptem_64bit;
        /* A sync point also ends a gap. */
        if (!stream->ip && event->status_update && has_ip)
            stream->ip = event->variant.exec_mode.ip;
        return 0;
    default:
        return 0;
    }
}

static int stream_next_event(struct pt_stream *stream)
{
    struct pt_event event;
    int answered = stream_answer(stream, pt_qry_event(stream->decoder, &event, sizeof event));
    if (answered <= 0)
        return answered;
    if (event.has_tsc)
        stream_set_time(stream, event.tsc);
    uint64_t offset;
    if (event.status_update && pt_qry_get_offset(stream->decoder, &offset) >= 0 &&
        offset > stream->progress) {
        sky_progress_step(offset - stream->progress);
        stream->progress = offset;
    }
    return stream_apply(stream, &event);
}

static int stream_sync(struct pt_stream *stream)
{
    uint64_t ip;
    int status = pt_qry_sync_forward(stream->decoder, &ip);
    if (status < 0 && status != -pte_eos)
        return stream_reject(stream);
    stream->synced = stream->is_64_bit = true;
    stream->status = status < 0 ? pts_eos : status;
    stream->ip = status < 0 || (status & pts_ip_suppressed) ? 0 : ip;
    return 0;
}

static int stream_step(struct pt_stream *stream)
{
    if (SKY_UNLIKELY(!stream->synced))
        return stream_sync(stream);
    if (SKY_UNLIKELY(stream->ip && stream->time &&
                     (!stream->stamped || stream->time - stream->stamped >= STREAM_STAMP_PERIOD)))
        SKY_TRY(stream_event(stream, SKY_EVENT_TIME));
    if (SKY_UNLIKELY(stream->status & pts_event_pending))
        return stream_next_event(stream);
    if (SKY_UNLIKELY(stream->status & pts_eos)) {
        pt_stream_close(stream);
        if (stream->next_buffer < stream->queue->buffers.count)
            return stream_lose(stream, SKY_GAP_OVERFLOW);
        return stream_arrive(stream);
    }
    if (SKY_UNLIKELY(!stream->ip))
        return stream_skip(stream);
    const struct pt_code *code;
    SKY_TRY(stream_walk(stream, 0, &code));
    return code ? stream_branch(stream, code) : 0;
}

int pt_stream_run(struct pt_stream *stream, uint64_t until)
{
    stream->thread = NULL;
    while (stream->time < until) {
        if (!stream->decoder && stream->next_buffer == stream->queue->buffers.count)
            return 0;
        SKY_TRY(stream->decoder ? stream_step(stream) : stream_open_stretch(stream));
    }
    /* The thread may go on elsewhere, or its code may change. */
    SKY_TRY(stream_arrive(stream));
    return 1;
}
