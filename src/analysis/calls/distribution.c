#include "analysis/calls/distribution.h"

static unsigned shift_of(unsigned bucket)
{
    return SKY_MAX(bucket >> SKY_BUCKET_BITS, 1) - 1;
}

uint64_t sky_bucket_low(unsigned bucket)
{
    return (uint64_t)(bucket - (shift_of(bucket) << SKY_BUCKET_BITS)) << shift_of(bucket);
}

uint64_t sky_bucket_high(unsigned bucket)
{
    return sky_bucket_low(bucket) + (((uint64_t)1 << shift_of(bucket)) - 1);
}

static bool is_earlier(struct sky_moment a, struct sky_moment b)
{
    return a.thread != b.thread ? a.thread < b.thread : a.position < b.position;
}

void sky_distribution_widen(struct sky_distribution *distribution, uint64_t min, uint64_t max,
                            struct sky_moment longest)
{
    if (!distribution->count || min < distribution->min)
        distribution->min = min;
    if (!distribution->count || max > distribution->max ||
        (max == distribution->max && is_earlier(longest, distribution->longest))) {
        distribution->max = max;
        distribution->longest = longest;
    }
}

uint64_t sky_distribution_quantile(const struct sky_distribution *distribution, unsigned percent)
{
    uint64_t rank = ((unsigned __int128)distribution->count * percent + 99) / 100, seen = 0;
    if (rank == distribution->count)
        return distribution->max;
    unsigned bucket = 0;
    while (bucket + 1 < SKY_BUCKETS && (seen += distribution->buckets[bucket]) < rank)
        bucket++;
    uint64_t low = SKY_MAX(sky_bucket_low(bucket), distribution->min);
    uint64_t high = SKY_MIN(sky_bucket_high(bucket), distribution->max);
    return low + (high - low) / 2;
}
