/*
 * Follows one queue's Intel PT through the code. libipt's query decoder reads the packets; its
 * flow decoders are not used, since they cannot have code change under them and still cache it.
 */
#pragma once

#include <intel-pt.h>

#include "sources/hardware/session.h"
#include "sources/intel_pt/blocks.h"

/* What all queues share. */
struct pt_setup {
    struct session *session;
    struct pt_blocks blocks;
    struct pt_config config;
    /* From time stamp counter to perf's clock. A `mult` of 0 means that there is no time. */
    uint64_t shift, mult, zero;
};

/* Zero it, then set the first two fields. */
struct pt_stream {
    struct pt_setup *setup;
    const struct session_queue *queue;
    uint64_t time;

    size_t next_buffer;
    uint8_t *bytes; /* a stretch with no losses, mapped */
    size_t size, progress;
    uint64_t reference;
    struct pt_query_decoder *decoder;
    int status; /* of libipt's last answer */
    bool synced;

    struct machine_thread *thread;
    uint64_t ip; /* 0 while tracing is off, or the place is unknown */
    bool is_64_bit;
    struct sky_pt_returns returns;
    uint64_t stamped; /* the time of the last time stamp written */
};

/* Decodes until the time is `until` or later, and returns 1; or until the end, and returns 0. */
int pt_stream_run(struct pt_stream *stream, uint64_t until);
void pt_stream_close(struct pt_stream *stream);
