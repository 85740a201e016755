/* A sample's weight is its period, unless a property says that it is a number of samples. */
#pragma once

#include <string.h>

#include "format/reader.h"

#define SKY_PROPERTY_WEIGHTS "sample weights"
#define SKY_WEIGHTS_ARE_COUNTS "counts"

static inline bool sky_weights_are_counts(const struct sky_trace *trace)
{
    const char *weights = sky_trace_property(trace, SKY_PROPERTY_WEIGHTS);
    return weights && strcmp(weights, SKY_WEIGHTS_ARE_COUNTS) == 0;
}
