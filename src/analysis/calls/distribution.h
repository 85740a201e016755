/* A histogram with eight buckets to each doubling: quantiles are within 7%, and sums of it exact.
 */
#pragma once

#include "base/util.h"

enum {
    SKY_BUCKET_BITS = 3,
    SKY_BUCKETS_PER_DOUBLING = 1 << SKY_BUCKET_BITS,
    SKY_BUCKETS = (64 - SKY_BUCKET_BITS + 1) * SKY_BUCKETS_PER_DOUBLING
};

/* Where a call started. */
struct sky_moment {
    uint64_t position;
    uint32_t thread, tid;
};

/* A zeroed one is empty. */
struct sky_distribution {
    uint64_t count, min, max;
    struct sky_moment longest; /* the first of those that are `max` long */
    uint64_t buckets[SKY_BUCKETS];
};

static inline unsigned sky_bucket_of(uint64_t value)
{
    unsigned shift = 63 - SKY_BUCKET_BITS - __builtin_clzll(value | SKY_BUCKETS_PER_DOUBLING);
    return (shift << SKY_BUCKET_BITS) + (unsigned)(value >> shift);
}

/* The least and the greatest value in a bucket. */
uint64_t sky_bucket_low(unsigned bucket);
uint64_t sky_bucket_high(unsigned bucket);

void sky_distribution_widen(struct sky_distribution *distribution, uint64_t min, uint64_t max,
                            struct sky_moment longest);

static inline void sky_distribution_add(struct sky_distribution *distribution, uint64_t value,
                                        struct sky_moment start)
{
    if (SKY_UNLIKELY(
            value < distribution->min || value > distribution->max || !distribution->count ||
            (value == distribution->max && (start.thread != distribution->longest.thread ||
                                            start.position < distribution->longest.position))))
        sky_distribution_widen(distribution, value, value, start);
    distribution->count++;
    distribution->buckets[sky_bucket_of(value)]++;
}

/* The value that `percent` of all do not exceed. 0 if there are none. */
uint64_t sky_distribution_quantile(const struct sky_distribution *distribution, unsigned percent);
