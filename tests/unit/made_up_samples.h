/* Sample traces with known contents, made from perf records. Failures end the test. */
#pragma once

#include "sources/perf/sample_trace.h"

struct made_up_samples {
    struct sky_writer *writer;
    struct sky_sample_trace *trace;
    uint64_t time;
};

void made_up_open(struct made_up_samples *samples, const char *path);
/* Stamps the record with the next time. */
void made_up_add(struct made_up_samples *samples, struct sky_perf_record record);
void made_up_sample(struct made_up_samples *samples, uint32_t pid, uint64_t pc, uint64_t weight);
struct sky_sample_totals made_up_close(struct made_up_samples *samples);
