/*
 * Samples a process, with its threads and future children, through perf_event.
 *
 * PERF_EVENT_IOC_PERIOD does not reach the copies of an event that threads and children inherit,
 * but enabling and disabling do. So each rate is an event of its own, a gear, and the sampler
 * changes rate by changing gear. Every sample then carries its true period.
 */
#pragma once

#include "sources/sampler/event.h"
#include "sources/sampler/rings.h"

enum sky_gear {
    SKY_GEAR_FAST,
    SKY_GEAR_SLOW,
    SKY_GEARS
};

struct sky_sampler;

struct sky_sampler_options {
    struct sky_sample_event event;
    pid_t pid;
    bool at_exec; /* the process is waiting to exec; else it is running, and is sampled from now */
    bool chains;
    uint64_t hertz[SKY_GEARS]; /* 0 for a gear that is not needed; sampling starts in the first */
    /* Gets all records in order, starting with made-up ones for what a running process has. */
    sky_record_fn *deliver;
    void *context;
};

/* Each returns 0 or a sky_error. */
int sky_sampler_open(const struct sky_sampler_options *options, struct sky_sampler **sampler);
int sky_sampler_shift(struct sky_sampler *sampler, enum sky_gear gear);
/* Gives the gears new rates, in the threads that the process has now and in what they start. */
int sky_sampler_set_rates(struct sky_sampler *sampler, const uint64_t hertz[SKY_GEARS]);
/* Delivers the records so far. `deliver` may change gear or rates. */
int sky_sampler_read(struct sky_sampler *sampler);

/* See sky_rings_may_have_lost(). */
bool sky_sampler_may_have_lost(const struct sky_sampler *sampler);

/* Sleeps until a ring fills, time runs out, or `stop_fd` can be read; only then returns true. It
 * may run beside the calls above. */
bool sky_sampler_wait(struct sky_sampler *sampler, int stop_fd, int milliseconds);

void sky_sampler_close(struct sky_sampler *sampler); /* accepts NULL */
