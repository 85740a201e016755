#include "record/history.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "base/map.h"
#include "base/vec.h"
#include "format/record.h"

enum {
    LEVEL = 1,
    LONG_TARGET = 4, /* bytes */
    PATIENCE = 2000, /* pauses, in all, for chunks that a drain still has */
    PAUSE = 1000     /* microseconds */
};

struct kept {
    struct sky_record record;
    struct sky_buffer payload;
    uint64_t branches; /* at least */
};

struct past {
    SKY_VEC(struct kept) chunks; /* by sequence */
    uint64_t branches;
    uint64_t arrived;
    uint64_t floor; /* chunks before this one were dropped */
    uint64_t end;   /* and those from this one on are not to be written */
    bool ended;
    struct kept tail;
};

struct history {
    pthread_mutex_t lock;
    uint64_t last;
    struct sky_writer *spool;
    struct sky_map pasts; /* pointers, by thread */
    bool held;
};

int history_open(uint64_t last, struct sky_writer *spool, struct history **history)
{
    *history = malloc(sizeof **history);
    if (!*history)
        return sky_fail_nomem();
    **history = (struct history){.lock = PTHREAD_MUTEX_INITIALIZER, .last = last, .spool = spool};
    return 0;
}

static struct past *past_of(const struct sky_map_entry *entry)
{
    return (struct past *)(uintptr_t)entry->value;
}

static void past_free(struct past *past)
{
    SKY_VEC_EACH(chunk, &past->chunks)
        sky_buffer_free(&chunk->payload);
    SKY_VEC_FREE(&past->chunks);
    free(past);
}

void history_close(struct history *history)
{
    if (!history)
        return;
    SKY_MAP_EACH(entry, &history->pasts)
        past_free(past_of(entry));
    sky_map_free(&history->pasts);
    free(history);
}

/* NULL when out of memory. */
static struct past *history_past(struct history *history, uint32_t thread)
{
    const uint64_t *known = sky_map_find(&history->pasts, thread);
    if (known)
        return (struct past *)(uintptr_t)*known;
    struct past *past = calloc(1, sizeof *past);
    if (!past || sky_map_put(&history->pasts, thread, (uintptr_t)past) < 0) {
        free(past);
        return NULL;
    }
    past->end = UINT64_MAX;
    return past;
}

/* The payload is empty on a failure, and for a chunk with nothing in it. */
static struct kept kept_encode(const struct sky_raw_chunk *chunk)
{
    static _Thread_local struct sky_compressor *compressor;
    static _Thread_local struct sky_buffer scratch;
    struct kept kept = {.branches = chunk->outcomes.size ? (chunk->outcomes.size - 1) * 8 : 0};
    kept.branches += chunk->targets.size / LONG_TARGET;
    if (sky_raw_chunk_encode(chunk, LEVEL, &compressor, &kept.record, &scratch) == 0)
        sky_buffer_append(&kept.payload, scratch.data, scratch.size);
    return kept;
}

static void kept_write(const struct kept *kept, uint64_t shift, struct sky_writer *writer)
{
    struct sky_record record = kept->record;
    record.sequence -= shift;
    if (kept->payload.size)
        sky_writer_encoded_chunk(writer, &record, sky_buffer_bytes(&kept->payload));
}

/* A gap takes the number of the last chunk that was dropped. Errors stay with the writer. */
static void past_write(const struct past *past, struct sky_writer *writer)
{
    uint64_t shift = past->floor ? past->floor - 1 : 0;
    if (past->floor) {
        const struct sky_record *first = &past->chunks.items[0].record;
        struct sky_event gap = {.kind = SKY_EVENT_GAP, .gap.reason = SKY_GAP_DROPPED};
        uint8_t control[SKY_EVENT_ROOM],
            *end = sky_put_event(control, &(struct sky_control){0}, &gap);
        sky_writer_chunk(writer, &(struct sky_raw_chunk){.thread = first->owner,
                                                         .space = first->space,
                                                         .control = {control, end - control}});
    }
    SKY_VEC_EACH(chunk, &past->chunks)
        if (chunk->record.sequence < past->end)
            kept_write(chunk, shift, writer);
    kept_write(&past->tail, shift, writer);
}

static bool past_awaits(const struct past *past)
{
    uint64_t newer = 0;
    SKY_VEC_EACH(chunk, &past->chunks)
        newer += chunk->record.sequence >= past->end;
    return past->end != UINT64_MAX && past->arrived - newer < past->end;
}

static void history_tidy(struct history *history, uint32_t thread, struct past *past)
{
    if (history->held)
        return;
    struct kept *chunks = past->chunks.items;
    while (past->chunks.count > 1 && past->branches - chunks[0].branches >= history->last) {
        past->branches -= chunks[0].branches;
        sky_buffer_free(&chunks[0].payload);
        past->floor = chunks[0].record.sequence + 1;
        memmove(chunks, chunks + 1, --past->chunks.count * sizeof *chunks);
    }
    if (!past->ended || past_awaits(past))
        return;
    past_write(past, history->spool);
    past_free(past);
    sky_map_remove(&history->pasts, thread);
}

static bool past_insert(struct past *past, struct kept kept)
{
    past->arrived++;
    if (kept.record.sequence < past->floor || SKY_VEC_PUSH(&past->chunks, kept) < 0)
        return false;
    struct kept *at = &SKY_VEC_LAST(&past->chunks);
    for (; at > past->chunks.items && at[-1].record.sequence > kept.record.sequence; at--)
        at[0] = at[-1];
    *at = kept;
    past->branches += kept.branches;
    return true;
}

void history_keep(struct history *history, const struct sky_raw_chunk *chunk)
{
    struct kept kept = kept_encode(chunk);
    pthread_mutex_lock(&history->lock);
    struct past *past = history_past(history, chunk->thread);
    if (!past || !past_insert(past, kept))
        sky_buffer_free(&kept.payload);
    if (past)
        history_tidy(history, chunk->thread, past);
    pthread_mutex_unlock(&history->lock);
}

void history_end_thread(struct history *history, uint32_t thread, uint64_t chunks)
{
    pthread_mutex_lock(&history->lock);
    struct past *past = history_past(history, thread);
    if (past) {
        past->ended = true;
        past->end = chunks;
        history_tidy(history, thread, past);
    }
    pthread_mutex_unlock(&history->lock);
}

void history_hold(struct history *history)
{
    pthread_mutex_lock(&history->lock);
    history->held = true;
    pthread_mutex_unlock(&history->lock);
}

void history_set_tail(struct history *history, const struct sky_raw_chunk *tail)
{
    pthread_mutex_lock(&history->lock);
    struct past *past = history_past(history, tail->thread);
    if (past) {
        past->tail = kept_encode(tail);
        past->end = tail->sequence;
    }
    pthread_mutex_unlock(&history->lock);
}

static bool history_awaits(const struct history *history)
{
    SKY_MAP_EACH(entry, &history->pasts)
        if (past_awaits(past_of(entry)))
            return true;
    return false;
}

void history_write(struct history *history, struct sky_writer *writer)
{
    SKY_VEC(uint32_t) ended = {0};
    pthread_mutex_lock(&history->lock);
    for (int pauses = 0; pauses < PATIENCE && history_awaits(history); pauses++) {
        pthread_mutex_unlock(&history->lock);
        usleep(PAUSE);
        pthread_mutex_lock(&history->lock);
    }
    SKY_MAP_EACH(entry, &history->pasts) {
        struct past *past = past_of(entry);
        if (writer)
            past_write(past, writer);
        sky_buffer_free(&past->tail.payload);
        if (past->ended)
            (void)SKY_VEC_PUSH(&ended, entry->key);
        else
            past->end = UINT64_MAX;
    }
    history->held = false;
    SKY_VEC_EACH(thread, &ended)
        history_tidy(history, *thread, history_past(history, *thread));
    pthread_mutex_unlock(&history->lock);
    SKY_VEC_FREE(&ended);
}
