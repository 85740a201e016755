/*
 * Encodes the tagged values of a log, as format/data.h defines it. This is most of what
 * `record --mem` costs, so it is three simple passes, of which only the model's cannot use vectors.
 */
#pragma once

#include "agent/log/pack.h"
#include "agent/session.h"

#pragma GCC visibility push(hidden)

struct data_log {
    _Alignas(64) uint8_t bytes[DATA_LOG_SIZE + 2 * PACK_SLACK];
    uint64_t values[DATA_LOG_SIZE + PACK_SLACK]; /* one for each byte that is a tag */
    uint64_t tagged[DATA_LOG_SIZE / 64];         /* which those were, once encoded */
    uint8_t tags[1 + DATA_LOG_SIZE + PACK_SLACK];
    struct sky_data_model model;
};

struct values_job {
    struct data_log *log;
    size_t end;  /* of the log's bytes, which are zero from there on */
    uint8_t *at; /* where to write, and afterwards the end; PACK_SLACK more may be overwritten */
};

/* Each takes a struct values_job. The first uses xmm registers; the other restores its own. */
void values_encode_plain(void *job);
void values_encode_avx512(void *job);

#pragma GCC visibility pop
