/*
 * One thread's Intel PT packets, as a processor would write them: compressed returns and addresses,
 * and a synchronisation point every 16 KiB. Whatever is not a branch is told as tracing being
 * switched off and on again, which is how an interrupt looks in a user-mode trace.
 */
#pragma once

#include <intel-pt.h>

#include "base/error.h"
#include "isa/x86_transfer.h"

enum {
    PACKETS_FULL = 256 << 10, /* bytes after which the buffer should be taken */
    PACKETS_SLACK = 64 << 10,
    PACKETS_LONG_TNT = 47, /* outcomes in the longest packet */
};

struct packets {
    struct pt_encoder *encoder;
    uint8_t *buffer;
    size_t size, sync_due;
    int error; /* libipt's first */

    bool enabled;
    uint64_t ip;      /* where a decoder will be after the packets so far */
    uint64_t last_ip; /* what addresses are compressed against */
    uint64_t time;
    uint64_t outcomes;
    unsigned outcome_count;
    struct sky_pt_returns returns;

    uint64_t silent_loop; /* a backward jump that ran since the last packet */
    bool lost_loop;       /* one ran twice: PT cannot count that */
};

int packets_open(struct packets *packets);
void packets_close(struct packets *packets); /* accepts a zeroed one */
/* Forgets the bytes in the buffer, which the caller has copied. Returns any failure so far. */
int packets_taken(struct packets *packets);

void packets_enable(struct packets *packets, uint64_t ip, uint64_t time);
/* Stops before the instruction at `packets->ip`. Harmless when stopped. */
void packets_disable(struct packets *packets);
/* Says that instructions are missing here. */
void packets_overflow(struct packets *packets);

/*
 * Instructions ran from `packets->ip` to `end`. The last was of class `transfer`, and led to
 * `next`, or to 0 if that is unknown.
 */
void packets_run(struct packets *packets, enum sky_transfer transfer, uint64_t end, uint64_t next,
                 bool taken);
