#include <string.h>

#include "agent/log/pack.h"
#include "record/recorder.h"

static bool progress_fits(const struct progress *progress)
{
    return progress->control_size <= CHUNK_CONTROL_SIZE &&
           progress->outcomes <= 8 * CHUNK_OUTCOMES_SIZE &&
           progress->target_bytes <= CHUNK_TARGETS_SIZE &&
           progress->data.value_bytes <= DATA_VALUES_SIZE &&
           progress->data.segment_bytes <= DATA_SEGMENTS_SIZE;
}

static void write_streams(struct recorder *recorder, struct identity identity,
                          const struct progress *progress, const uint8_t *control,
                          const uint8_t *outcomes, const uint8_t *targets)
{
    spaces_drain(recorder);
    recorder->branches += progress->outcomes;
    sky_writer_chunk(
        recorder->writer,
        &(struct sky_raw_chunk){
            .thread = identity.thread,
            .space = identity.space,
            .sequence = progress->sequence,
            .control = {control, progress->control_size},
            .outcomes = {outcomes, (progress->outcomes + 7) / 8},
            .targets = {targets, progress->target_bytes},
            .data = {[SKY_DATA_VALUES] = {targets + DATA_TARGETS_SIZE, progress->data.value_bytes},
                     [SKY_DATA_SEGMENTS] = {outcomes + DATA_OUTCOMES_SIZE,
                                            progress->data.segment_bytes}}});
}

void chunk_write(struct recorder *recorder, const union chunk *chunk)
{
    struct progress progress = chunk->progress;
    struct identity identity = chunk->identity;
    if (progress_fits(&progress) && identity.thread != SKY_NONE)
        write_streams(recorder, identity, &progress, chunk->control, chunk->outcomes,
                      chunk->targets);
}

/* A chunk, with room for a whole log and some events more. */
struct salvage {
    struct progress progress;
    uint8_t control[2 * CHUNK_CONTROL_SIZE];
    uint8_t outcomes[CHUNK_OUTCOMES_SIZE + LOG_SIZE];
    uint8_t targets[CHUNK_TARGETS_SIZE + 2 * LOG_SIZE];
};

/* Taken branches at the end of the log look like unused bytes, so it ends at the last store. */
static void salvage_log(struct salvage *salvage, struct slot *slot)
{
    struct progress *progress = &salvage->progress;
    struct pack_job job = {slot->log,
                           LOG_SIZE,
                           salvage->outcomes,
                           salvage->targets,
                           progress->outcomes,
                           progress->target_bytes,
                           NULL};
    while (job.end > 1 && !slot->log[job.end - 1])
        job.end--;
    if (!slot->packing)
        pack_plain(&job);
    progress->outcomes = job.outcome_count;
    progress->target_bytes = job.target_bytes;
    struct sky_segment segment = {.start = progress->start,
                                  .outcomes = progress->outcomes - progress->first_outcome,
                                  .target_bytes =
                                      progress->target_bytes - progress->first_target_byte,
                                  .generation = progress->generation,
                                  .open = true};
    if (segment.outcomes || segment.target_bytes)
        progress->control_size = sky_put_segment(salvage->control + progress->control_size,
                                                 &progress->control, &segment) -
                                 salvage->control;
}

static void salvage_chunk(struct recorder *recorder, struct salvage *salvage, uint32_t index)
{
    struct slot *slot = &recorder->session->slots[index];
    struct progress *progress = &salvage->progress;
    *progress = slot->progress[slot->current & 1];
    bool had_chunk = progress->has_begun && progress->chunk < recorder->chunk_count;
    const union chunk *chunk = session_chunk(recorder, had_chunk ? progress->chunk : 0);
    if (!had_chunk || recorder->session->chunk_states[progress->chunk] != CHUNK_OPEN ||
        chunk->owner != index + 1 || !progress_fits(progress)) {
        /* Then it was killed just as it handed the chunk over. */
        *progress = (struct progress){.sequence = progress->sequence + had_chunk,
                                      .generation = progress->generation};
        return;
    }
    memcpy(salvage->control, chunk->control, progress->control_size);
    memcpy(salvage->outcomes, chunk->outcomes, (progress->outcomes + 7) / 8);
    memcpy(salvage->targets, chunk->targets, progress->target_bytes);
    memcpy(salvage->targets + DATA_TARGETS_SIZE, chunk->targets + DATA_TARGETS_SIZE,
           progress->data.value_bytes);
    memcpy(salvage->outcomes + DATA_OUTCOMES_SIZE, chunk->outcomes + DATA_OUTCOMES_SIZE,
           progress->data.segment_bytes);
    session_free_chunk(recorder, progress->chunk);
    if (progress->running && progress->recording)
        salvage_log(salvage, slot);
    if (progress->running)
        memset(slot->log, 0, LOG_SIZE);
}

void chunk_salvage(struct recorder *recorder, uint32_t index, const struct sky_event *events,
                   size_t count)
{
    static struct salvage salvage;
    struct slot *slot = &recorder->session->slots[index];
    const struct traced_thread *thread = &recorder->threads[index];
    struct progress *progress = &salvage.progress;
    if (!recorder->writer)
        return;
    salvage_chunk(recorder, &salvage, index);
    uint8_t *at = salvage.control + progress->control_size;
    for (size_t i = 0; i < count; i++)
        at = sky_put_event(at, &progress->control, &events[i]);
    progress->control_size = at - salvage.control;
    if (progress->control_size)
        write_streams(
            recorder,
            (struct identity){.thread = thread->index, .space = thread->process->space->index},
            progress, salvage.control, salvage.outcomes, salvage.targets);
    slot->progress[slot->current & 1] =
        (struct progress){.sequence = progress->sequence + (progress->control_size > 0)};
}
