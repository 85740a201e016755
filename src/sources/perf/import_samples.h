/* Converts the samples of `perf record`. */
#pragma once

#include "sources/perf/data_file.h"
#include "sources/perf/sample_trace.h"

struct sky_sample_import {
    const char *event; /* which event's samples to take; NULL for the one that has most */
    /* Told about what was left out or has no names. May be NULL. */
    void (*warn)(const char *format, ...) SKY_PRINTF(1, 2);
};

/* Sorts the file's records and writes the trace `output`. Returns 0 or a sky_error. */
int sky_perf_import_samples(struct sky_perf_file *file, const char *output,
                            const struct sky_sample_import *options,
                            struct sky_sample_totals *totals);
