#include "flow/repack.h"

#include <string.h>

#include "flow/stride.h"
#include "format/trace.h"

/* A seek walks one chunk, so these bound its time; longer chunks would compress better. */
enum {
    CHUNK_OUTCOMES = 1 << 21,
    CHUNK_TARGETS = 1 << 19,
    CHUNK_CONTROL = 1 << 17, /* bytes */
    STRIDE = 1 << 20,        /* instructions between two looks at those limits */
    BATCH = 256
};

static void repack_copy_outcomes(struct sky_repacker *repacker, uint64_t first, uint64_t count)
{
    enum {
        WORD = 56
    };
    struct sky_buffer *out = &repacker->outcomes;
    if (!count || !sky_buffer_room(out, count / 8 + SKY_STREAM_PADDING))
        return;
    for (uint64_t done = 0; done < count; done += WORD) {
        uint64_t size = SKY_MIN(count - done, WORD), bit = repacker->outcome_count;
        uint64_t word =
            sky_walk_outcomes(repacker->walk->pace.outcomes, first + done) & ((1ULL << size) - 1);
        sky_store64(out->data + bit / 8, word << bit % 8 | (bit % 8 ? out->data[bit / 8] : 0));
        repacker->outcome_count += size;
    }
    out->size = (repacker->outcome_count + 7) / 8;
}

static void repack_begin(struct sky_repacker *repacker, uint64_t pc)
{
    repacker->segment =
        (struct sky_segment){.start = pc, .generation = repacker->walk->control.segment.generation};
    repacker->segment_outcome = repacker->walk->pace.outcome;
}

static void repack_end(struct sky_repacker *repacker, uint64_t pc)
{
    repacker->segment.end = pc;
    repacker->segment.outcomes = repacker->walk->pace.outcome - repacker->segment_outcome;
    repack_copy_outcomes(repacker, repacker->segment_outcome, repacker->segment.outcomes);
    sky_buffer_segment(&repacker->control, &repacker->state, &repacker->segment);
}

static void repack_event(struct sky_repacker *repacker, const struct sky_event *event)
{
    sky_buffer_event(&repacker->control, &repacker->state, repacker->walk->control.state.generation,
                     event);
}

static int repack_emit(struct sky_repacker *repacker)
{
    struct sky_walk *walk = repacker->walk;
    const struct sky_record *input = walk->chunk->record;
    struct sky_bytes streams[SKY_STREAM_COUNT] = {sky_buffer_bytes(&repacker->control),
                                                  sky_buffer_bytes(&repacker->outcomes)};
    if (repacker->control.failed || repacker->outcomes.failed)
        return sky_fail_nomem();
    SKY_TRY(sky_target_coder_finish(&repacker->targets, streams));
    for (unsigned i = SKY_STREAM_DATA; i < SKY_STREAM_COUNT && walk->chunk->public.has_data; i++)
        SKY_TRY(sky_trace_tolerate(walk->trace, input,
                                   sky_payload_stream(&walk->payload, i, &streams[i])));

    struct sky_record record = {.kind = SKY_RECORD_PACKED_CHUNK,
                                .flags = input->flags,
                                .owner = input->owner,
                                .space = input->space,
                                .instructions = walk->pace.position - repacker->position};
    SKY_TRY(SKY_VEC_PUSH(&repacker->output->list, (struct sky_packed_chunk){.record = record}));
    repacker->position = walk->pace.position;
    repacker->control.size = repacker->outcomes.size = 0;
    repacker->outcome_count = repacker->target_count = 0;
    repacker->state = (struct sky_control){0};
    return sky_payload_encode(&SKY_VEC_LAST(&repacker->output->list).payload, &repacker->compressor,
                              repacker->options->level, streams, SKY_STREAM_COUNT);
}

/* A short rest stays with the chunk before it. */
static bool repack_is_full(const struct sky_repacker *repacker)
{
    const struct sky_walk *walk = repacker->walk;
    uint64_t outcomes = repacker->outcome_count + walk->pace.outcome - repacker->segment_outcome;
    if (walk->chunk->public.has_data)
        return false;
    return (outcomes >= CHUNK_OUTCOMES &&
            walk->outcome_count - walk->pace.outcome > CHUNK_OUTCOMES / 8) ||
           repacker->target_count >= CHUNK_TARGETS || repacker->control.size >= CHUNK_CONTROL;
}

/* A segment that ended at a branch's own delay slot would be read as ending before the slot. */
static bool step_allows_cut(const struct sky_step *step)
{
    return step->next != sky_block_address(step->block, step->count - 1) ||
           !(step->block->flags & SKY_INSN_DELAYED);
}

static int repack_segment(struct sky_repacker *repacker)
{
    struct sky_walk *walk = repacker->walk;
    repack_begin(repacker, walk->running ? sky_walk_address(walk) : walk->pc);
    while (walk->running) {
        struct sky_step steps[BATCH];
        int count = sky_stride_watch(walk, walk->pace.position + STRIDE, steps, BATCH - 1);
        SKY_TRY(count);
        int stepped = sky_walk_step(walk, &steps[count]);
        SKY_TRY(stepped);
        int targets = sky_target_coder_add(&repacker->targets, steps, count + stepped);
        SKY_TRY(targets);
        repacker->segment.target_bytes += targets;
        repacker->target_count += targets;
        if (walk->running && repack_is_full(repacker) && step_allows_cut(&steps[count])) {
            repack_end(repacker, steps[count].next);
            SKY_TRY(repack_emit(repacker));
            repack_begin(repacker, steps[count].next);
        }
    }
    repack_end(repacker, walk->pc);
    return 0;
}

/* Goes to a boundary between blocks, shortly before `from`. */
static int repack_skip(struct sky_walk *walk, uint64_t from)
{
    uint64_t limit = from - SKY_MIN(from, SKY_MAX_BLOCK);
    while (walk->pace.position < limit) {
        struct sky_step step;
        if (walk->running) {
            SKY_TRY(sky_stride_skip(walk, limit));
            SKY_TRY(sky_walk_step(walk, &step));
            continue;
        }
        int item = sky_walk_item(walk, true);
        if (item <= SKY_ITEM_END)
            return item;
    }
    return 0;
}

static int repack_note_drop(struct sky_repacker *repacker)
{
    const struct sky_pack_options *options = repacker->options;
    struct sky_walk *walk = repacker->walk;
    repack_event(repacker,
                 &(struct sky_event){.kind = SKY_EVENT_GAP, .gap.reason = SKY_GAP_DROPPED});
    if (!options->chain)
        return 0;
    uint64_t *chain = malloc(SKY_MAX_CHAIN * sizeof *chain);
    if (!chain)
        return sky_fail_nomem();
    int depth = options->chain(options->context, walk->trace, walk->chunk->public.thread,
                               walk->pace.position, chain, SKY_MAX_CHAIN);
    if (depth > 0)
        repack_event(
            repacker,
            &(struct sky_event){.kind = SKY_EVENT_CALL_CHAIN, .chain = chain, .chain_size = depth});
    free(chain);
    return depth;
}

int sky_repack(struct sky_repacker *repacker, struct sky_walk *walk, uint32_t chunk, uint64_t from,
               struct sky_packed_chunks *output)
{
    const struct sky_chunk *input = sky_trace_chunk(walk->trace, chunk);
    bool drops = from && from >= input->position;
    repacker->walk = walk;
    repacker->output = output;
    SKY_TRY(sky_walk_load(walk, chunk, drops ? input->position : 0));
    if (drops && !input->has_data)
        SKY_TRY(repack_skip(walk, from));
    repacker->position = walk->pace.position;
    if (repacker->position)
        SKY_TRY(repack_note_drop(repacker));

    if (walk->running)
        SKY_TRY(repack_segment(repacker));
    for (int item = SKY_ITEM_EVENT; item != SKY_ITEM_END;) {
        uint64_t before = walk->pace.position;
        SKY_TRY(item = sky_walk_item(walk, true));
        repacker->position += walk->pace.position - before; /* what damage took is not counted */
        if (item == SKY_ITEM_SEGMENT)
            SKY_TRY(repack_segment(repacker));
        else if (item == SKY_ITEM_EVENT)
            repack_event(repacker, walk->event);
    }
    return repacker->control.size ? repack_emit(repacker) : 0;
}

void sky_repacker_free(struct sky_repacker *repacker)
{
    sky_compressor_free(repacker->compressor);
    sky_buffer_free(&repacker->control);
    sky_buffer_free(&repacker->outcomes);
    sky_target_coder_free(&repacker->targets);
}
