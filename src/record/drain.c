/* The threads that compress and write full chunks while the program runs. */
#include <errno.h>
#include <limits.h>
#include <sched.h>

#include "record/recorder.h"

enum {
    /* What is buffered reaches the file this soon, in case the recorder is killed. */
    FLUSH_INTERVAL = 100000000,
    /* Waking another processor costs the program microseconds, so a busy drain wakes by itself. */
    NAP = 1500000,
    NAPS = 16,
    /* A drain keeps up with about this many threads that do nothing but branch. */
    CPUS_PER_DRAIN = 4,
};

static bool drain_chunks(struct recorder *recorder)
{
    struct session *session = recorder->session;
    bool any = false;
    for (uint32_t i = 0; i < SKY_MIN(session->chunks_seen, recorder->chunk_count); i++) {
        uint8_t state = CHUNK_FULL;
        if (session->chunk_states[i] != CHUNK_FULL ||
            !atomic_compare_exchange_strong(&session->chunk_states[i], &state, CHUNK_WRITING))
            continue;
        chunk_write(recorder, session_chunk(recorder, i));
        session_free_chunk(recorder, i);
        any = true;
    }
    return any;
}

static void *drain_run(void *argument)
{
    struct recorder *recorder = argument;
    _Atomic uint32_t *bell = &recorder->session->drain_bell;
    unsigned naps = 0;
    for (uint64_t flushed = sky_now();;) {
        uint32_t seen = *bell;
        bool stopping = recorder->stopping;
        spaces_drain(recorder);
        recorder->session->drain_naps = naps > 0;
        if (drain_chunks(recorder)) {
            naps = NAPS;
            continue;
        }
        if (stopping)
            return NULL;
        if (sky_now() - flushed >= FLUSH_INTERVAL) {
            sky_writer_flush(recorder->writer);
            flushed = sky_now();
        }
        session_wait(bell, seen, naps ? NAP : FLUSH_INTERVAL);
        naps -= naps > 0;
    }
}

int drains_start(struct recorder *recorder)
{
    cpu_set_t cpus;
    int count = sched_getaffinity(0, sizeof cpus, &cpus) ? CPU_SETSIZE : CPU_COUNT(&cpus);
    unsigned wanted = SKY_MIN((count + CPUS_PER_DRAIN - 1) / CPUS_PER_DRAIN, MAX_DRAINS);
    for (; recorder->writer && recorder->drain_count < wanted; recorder->drain_count++) {
        errno = pthread_create(&recorder->drains[recorder->drain_count], NULL, drain_run, recorder);
        if (errno)
            return sky_fail_errno("cannot start a thread");
    }
    return 0;
}

void drains_stop(struct recorder *recorder)
{
    recorder->stopping = true;
    session_ring(&recorder->session->drain_bell, INT_MAX);
    while (recorder->drain_count)
        pthread_join(recorder->drains[--recorder->drain_count], NULL);
}
