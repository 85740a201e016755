#include "agent/log/data.h"

#include "agent/log/recorder.h"

enum {
    /* The log may be emptied twice before a segment can end, the second time of a target id. */
    DATA_BYTES_RESERVE = DATA_LOG_SIZE + 4 * PACK_SLACK,
    DATA_VALUES_RESERVE = DATA_LOG_SIZE * SKY_DATA_VALUE_ROOM + PACK_SLACK,
};

void data_pack(struct thread *thread, enum pack_path path, struct pack_job *job)
{
    struct data_progress *progress = &thread->progress.data;
    struct data_log *log = data_log(thread);
    uint8_t *values = recorder_chunk(thread->progress.chunk)->targets + DATA_TARGETS_SIZE;
    if (!progress->value_bytes && log->model.last_tag)
        memset(&log->model, 0, sizeof log->model);
    struct values_job work = {log, job->size, values + progress->value_bytes};
    if (path == PACK_AVX512)
        values_encode_avx512(&work);
    else
        call_saving_xmm(values_encode_plain, &work);
    progress->value_bytes = (uint32_t)(work.at - values);
    job->skipped = log->tagged;
}

void data_discard_unfinished(struct thread *thread)
{
    memset((uint8_t *)thread + thread->log + 1, 0, PACK_SLACK);
}

void data_enter(struct thread *thread)
{
    struct data_progress *progress = &thread->progress.data;
    if (progress->entered)
        return;
    progress->entered = true;
    progress->start.sp = thread->regs.gpr[RSP];
    progress->start.gs = thread->gs_base;
    __asm__ volatile("rdfsbase %0" : "=r"(progress->start.fs));
}

void data_end_segment(struct thread *thread)
{
    struct data_progress *progress = &thread->progress.data;
    uint8_t *bytes = recorder_chunk(thread->progress.chunk)->outcomes + DATA_OUTCOMES_SIZE;
    uint8_t *at = sky_put_varint(bytes + progress->segment_bytes,
                                 progress->value_bytes - progress->first_value_byte);
    at = sky_put_signed(at, progress->start.sp - progress->last_start.sp);
    at = sky_put_signed(at, progress->start.fs - progress->last_start.fs);
    at = sky_put_signed(at, progress->start.gs - progress->last_start.gs);
    progress->segment_bytes = (uint32_t)(at - bytes);
    progress->first_value_byte = progress->value_bytes;
    progress->last_start = progress->start;
}

bool data_has_room(const struct progress *progress)
{
    return progress->outcomes / 8 + DATA_BYTES_RESERVE <= DATA_OUTCOMES_SIZE &&
           progress->target_bytes + DATA_BYTES_RESERVE <= DATA_TARGETS_SIZE &&
           progress->data.value_bytes + DATA_VALUES_RESERVE <= DATA_VALUES_SIZE &&
           progress->data.segment_bytes + 4 * SKY_DATA_SEGMENT_ROOM <= DATA_SEGMENTS_SIZE;
}
