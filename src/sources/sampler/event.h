/* The events that can drive sampling, and which of them this machine offers. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "base/error.h"

enum {
    SKY_MAX_PRECISION = 3,
    /* Two hardware events at each precision, and the timer. */
    SKY_MAX_SAMPLE_EVENTS = 2 * (SKY_MAX_PRECISION + 1) + 1,
};

struct sky_sample_event {
    char name[24]; /* as perf spells it: cpu-clock, cycles, cycles:ppp */
    uint32_t type;
    uint64_t config;
    unsigned precision; /* perf's precise_ip: above 0, PEBS, IBS or SIAR supplies the address */
    bool kernel;        /* kernel code is sampled too */
};

/* Fills `events` with those that open here, best first. Returns how many, or a sky_error that
 * says what to change if there is none. */
int sky_sample_events(struct sky_sample_event events[SKY_MAX_SAMPLE_EVENTS]);

/* The event called `name`, or the best one for NULL. A bare "cycles" or "instructions" takes the
 * highest precision. Returns 0 or a sky_error. */
int sky_sample_event_choose(struct sky_sample_event *event, const char *name, bool user_only);

/* A disabled event that takes `hertz` samples a second of the time that its task runs. */
struct perf_event_attr sky_sample_event_attr(const struct sky_sample_event *event, uint64_t hertz);

/* perf_event_open. Returns the descriptor, or a sky_error that explains the refusal, with errno
 * kept. */
int sky_perf_event_open(struct perf_event_attr *attr, pid_t tid, int cpu);
