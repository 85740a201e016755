#include "analysis/phases/grouping.h"

#include <math.h>

/* Clusters split once they are about twice this far apart. */
static const double least_deviation = 0.04;
/* A cluster with less of the run than this joins its neighbours. */
static const double least_share = 0.01;

struct grouping {
    struct sky_phases *phases;
    struct sky_interval *intervals;
    const struct sky_point *points;
    size_t count;
    double least_variance;
    double total_weight;
    SKY_VEC(double) trust; /* by interval: its weight in the fit */
    struct sky_centres centres;
};

static bool same_thread(const struct grouping *grouping, size_t a, size_t b)
{
    return a < grouping->count && b < grouping->count &&
           grouping->intervals[a].thread == grouping->intervals[b].thread;
}

/* The squared distance from `point` to the nearest mixture of `a` and `b`; infinite if that would
 * take a negative amount of either. */
static double distance_to_mixture(const struct sky_point *point, const struct sky_point *a,
                                  const struct sky_point *b)
{
    double aa = sky_point_dot(a, a);
    double ab = sky_point_dot(a, b);
    double bb = sky_point_dot(b, b);
    double pa = sky_point_dot(point, a);
    double pb = sky_point_dot(point, b);
    double determinant = aa * bb - ab * ab;
    double of_a = pa * bb - pb * ab;
    double of_b = pb * aa - pa * ab;

    if (determinant <= 0 || of_a <= 0 || of_b <= 0)
        return INFINITY;
    return sky_point_dot(point, point) - (of_a * pa + of_b * pb) / determinant;
}

/* Whether a phase ends inside this interval. Such blends would form phases that do not exist. */
static bool is_transition(const struct grouping *grouping, size_t index)
{
    const struct sky_point *point = &grouping->points[index];

    if (index == 0 || !same_thread(grouping, index - 1, index + 1))
        return false;

    double change = sky_squared_distance(point - 1, point + 1);
    double noise = grouping->least_variance * SKY_DIMENSIONS;
    bool settled_before = !same_thread(grouping, index - 2, index) ||
                          sky_squared_distance(point - 2, point - 1) < change / 4;
    bool settled_after = !same_thread(grouping, index + 2, index) ||
                         sky_squared_distance(point + 1, point + 2) < change / 4;
    double nearer =
        fminf(sky_squared_distance(point, point - 1), sky_squared_distance(point, point + 1));

    return settled_before && settled_after && nearer > 4 * grouping->least_variance &&
           distance_to_mixture(point, point - 1, point + 1) < fmin(nearer / 2, change / 16 + noise);
}

static int weigh_intervals(struct grouping *grouping)
{
    uint64_t longest = 0;

    SKY_TRY(SKY_VEC_EXTEND(&grouping->trust, grouping->count));
    for (size_t i = 0; i < grouping->count; i++) {
        longest = SKY_MAX(longest, grouping->intervals[i].length);
        grouping->total_weight += (double)grouping->intervals[i].weight;
    }
    for (size_t i = 0; i < grouping->count; i++)
        if (!is_transition(grouping, i))
            grouping->trust.items[i] = (double)grouping->intervals[i].length / (double)longest;
    return 0;
}

static void assign_intervals(struct grouping *grouping)
{
    double weights[SKY_PHASES_MAX] = {0};
    struct sky_centres *centres = &grouping->centres;
    size_t count = centres->count;
    /* At this limit the largest cluster always stays. */
    double least_weight = fmin(least_share, 0.5 / (double)count) * grouping->total_weight;

    for (size_t i = 0; i < grouping->count; i++)
        weights[sky_nearest_centre(centres, &grouping->points[i])] +=
            (double)grouping->intervals[i].weight;
    centres->count = 0;
    for (size_t i = 0; i < count; i++)
        if (weights[i] >= least_weight)
            centres->list[centres->count++] = centres->list[i];
    for (size_t i = 0; i < grouping->count; i++)
        grouping->intervals[i].phase = sky_nearest_centre(centres, &grouping->points[i]);
}

/* Numbers the phases as they first appear, and moves each centre to the mean of its phase. */
static int list_phases(struct grouping *grouping)
{
    struct sky_phases *phases = grouping->phases;
    uint32_t numbers[SKY_PHASES_MAX] = {0}; /* from 1 */

    for (size_t i = 0; i < grouping->count; i++) {
        struct sky_interval *interval = &grouping->intervals[i];

        if (numbers[interval->phase] == 0) {
            SKY_TRY(SKY_VEC_PUSH(
                &phases->list, (struct sky_phase){.id = phases->list.count, .representative = i}));
            numbers[interval->phase] = phases->list.count;
        }
        interval->phase = numbers[interval->phase] - 1;

        struct sky_phase *phase = &phases->list.items[interval->phase];
        float *mean = grouping->centres.list[interval->phase].at;

        phase->interval_count++;
        phase->weight += (double)interval->weight;
        for (size_t d = 0; d < SKY_DIMENSIONS; d++)
            mean[d] += (grouping->points[i].at[d] - mean[d]) *
                       (float)((double)interval->weight / phase->weight);
    }
    SKY_VEC_EACH(phase, &phases->list)
        phase->weight /= grouping->total_weight;
    return 0;
}

/* A simulator needs a whole interval if there is one; failing that, not a scrap. */
static bool is_better_length(uint64_t length, uint64_t other, uint64_t whole)
{
    return other < whole && (length == whole || length / 2 > other);
}

static void choose_representatives(struct grouping *grouping)
{
    uint64_t whole = grouping->phases->interval;

    for (size_t i = 0; i < grouping->count; i++) {
        const struct sky_interval *interval = &grouping->intervals[i];
        const struct sky_point *centre = &grouping->centres.list[interval->phase];
        size_t *best = &grouping->phases->list.items[interval->phase].representative;
        uint64_t best_length = grouping->intervals[*best].length;
        bool nearer = sky_squared_distance(&grouping->points[i], centre) <
                      sky_squared_distance(&grouping->points[*best], centre);

        if (is_better_length(interval->length, best_length, whole) ||
            (nearer && !is_better_length(best_length, interval->length, whole)))
            *best = i;
    }
}

static int group(struct grouping *grouping, size_t max_phases)
{
    SKY_TRY(weigh_intervals(grouping));
    SKY_TRY(sky_kmeans(&(struct sky_kmeans_input){.points = grouping->points,
                                                  .weights = grouping->trust.items,
                                                  .count = grouping->count,
                                                  .max_centres = max_phases,
                                                  .least_variance = grouping->least_variance},
                       &grouping->centres));
    assign_intervals(grouping);
    SKY_TRY(list_phases(grouping));
    choose_representatives(grouping);
    return 0;
}

int sky_phases_group(struct sky_phases *phases, const struct sky_projection *projection,
                     size_t max_phases)
{
    struct grouping grouping = {.phases = phases,
                                .intervals = phases->intervals.items,
                                .points = projection->points.items,
                                .count = phases->intervals.count,
                                .least_variance =
                                    least_deviation * least_deviation + projection->noise};
    int result = group(&grouping, max_phases);

    SKY_VEC_FREE(&grouping.trust);
    return result;
}
