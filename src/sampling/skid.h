/* Measures how far behind a costly instruction its samples land. x86-64 only. */
#pragma once

#include "sources/sampler/event.h"

enum {
    SKY_SKID_KERNELS = 4,
    /* A kernel is a loop of the costly instruction and this many cheap ones. */
    SKY_SKID_REACH = 50,
};

struct sky_skid {
    const char *kernel, *instruction;
    uint64_t samples;                  /* in the loop */
    uint64_t late[SKY_SKID_REACH + 1]; /* samples, by how many instructions late */
};

/* Runs each kernel for about this long. Returns 0 or a sky_error. */
int sky_skid_measure(const struct sky_sample_event *event, uint64_t nanoseconds,
                     struct sky_skid results[SKY_SKID_KERNELS]);

/* The least distance that holds `fraction` of the samples. */
unsigned sky_skid_quantile(const struct sky_skid *skid, double fraction);
