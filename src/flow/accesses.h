/* The data that each instruction read and wrote, in a trace from `record --mem`. */
#pragma once

#include "format/reader.h"

enum sky_access_direction {
    SKY_ACCESS_READ = 1,
    SKY_ACCESS_WRITE = 2, /* an access may be both */
};

struct sky_access {
    uint64_t address;
    uint64_t count;    /* 1, or the elements of a repeated string instruction */
    uint32_t size;     /* of one element */
    uint8_t direction; /* enum sky_access_direction */
    bool descending;   /* each further element lies below the last, not above */
};

struct sky_accesses;

bool sky_trace_has_accesses(const struct sky_trace *trace);

/* Measures the trace, so call it before any walk is under way. Close it even after a failure. */
int sky_accesses_open(struct sky_trace *trace, struct sky_accesses **reader);
void sky_accesses_close(struct sky_accesses *reader); /* accepts NULL */

/*
 * Gives the accesses of a thread's instruction, until the next call, and returns their number.
 * Rising positions are fast; going back decodes a chunk again. The last moments of a thread that
 * was killed from outside have none.
 */
int sky_accesses_at(struct sky_accesses *reader, uint32_t thread, uint64_t position,
                    const struct sky_access **accesses);
