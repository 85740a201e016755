#include "analysis/phases/grouping.h"

#include <math.h>
#include <string.h>

/* Clusters split once they are about twice this far apart. */
static const double least_deviation = 0.04;
/* A cluster with less of the run than this joins its neighbours, unless it is longer than a
 * process takes to start, and further from all others (squared) than a blend of them could be. */
static const double least_share = 0.01;
static const double start_up_instructions = 5e6;
static const double unlike_any = 0.8;

enum {
    EVIDENCE = 16 /* twice a log-likelihood ratio */
};

struct grouping {
    struct sky_phases *phases;
    struct sky_interval *intervals;
    const struct sky_point *points;
    size_t count;
    double noise;          /* of sampling, in each dimension */
    double least_variance; /* that, and what is too slight to matter */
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
    double slack = grouping->least_variance * SKY_DIMENSIONS;
    bool settled_before = !same_thread(grouping, index - 2, index) ||
                          sky_squared_distance(point - 2, point - 1) < change / 4;
    bool settled_after = !same_thread(grouping, index + 2, index) ||
                         sky_squared_distance(point + 1, point + 2) < change / 4;
    double nearer =
        fminf(sky_squared_distance(point, point - 1), sky_squared_distance(point, point + 1));

    return settled_before && settled_after && nearer > 4 * grouping->least_variance &&
           distance_to_mixture(point, point - 1, point + 1) < fmin(nearer / 2, change / 16 + slack);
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

/* Sampling noise must not break a phase: leaving one for a single interval takes strong evidence.
 */
static void smooth_intervals(struct grouping *grouping)
{
    const struct sky_point *centres = grouping->centres.list;

    for (size_t i = 0; i < grouping->count; i++) {
        size_t before = same_thread(grouping, i - 1, i) ? i - 1 : i + 1;
        size_t after = same_thread(grouping, i + 1, i) ? i + 1 : i - 1;
        uint32_t own = grouping->intervals[i].phase;

        if (!same_thread(grouping, before, i) || grouping->intervals[after].phase == own ||
            grouping->intervals[before].phase == own)
            continue;

        double to_before =
            sky_squared_distance(&grouping->points[i], &centres[grouping->intervals[before].phase]);
        double to_after =
            sky_squared_distance(&grouping->points[i], &centres[grouping->intervals[after].phase]);

        if (fmin(to_before, to_after) - sky_squared_distance(&grouping->points[i], &centres[own]) <
            EVIDENCE * grouping->noise)
            grouping->intervals[i].phase =
                grouping->intervals[to_before <= to_after ? before : after].phase;
    }
}

static void assign_intervals(struct grouping *grouping, double weights[SKY_PHASES_MAX])
{
    memset(weights, 0, SKY_PHASES_MAX * sizeof *weights);
    for (size_t i = 0; i < grouping->count; i++) {
        struct sky_interval *interval = &grouping->intervals[i];

        interval->phase = sky_nearest_centre(&grouping->centres, &grouping->points[i]);
        weights[interval->phase] += (double)interval->weight;
    }
}

/* Whether two clusters are one that noise has split: close together, and shuffled in time. */
static bool are_one_phase(const struct grouping *grouping, uint32_t a, uint32_t b)
{
    double in_a = 0;
    double in_b = 0;
    double crossings = 0;

    if (sky_squared_distance(&grouping->centres.list[a], &grouping->centres.list[b]) >=
        SKY_DIMENSIONS * grouping->noise)
        return false;
    for (size_t i = 0; i < grouping->count; i++) {
        uint32_t phase = grouping->intervals[i].phase;

        in_a += phase == a;
        in_b += phase == b;
        crossings += (phase == a || phase == b) && same_thread(grouping, i, i + 1) &&
                     grouping->intervals[i + 1].phase == a + b - phase;
    }
    /* A random order would cross twice as often as this. */
    return crossings > 2 && crossings * (in_a + in_b) > in_a * in_b;
}

static void merge_shuffled_clusters(struct grouping *grouping, double weights[SKY_PHASES_MAX])
{
    struct sky_point *centres = grouping->centres.list;

    for (uint32_t a = 0; a < grouping->centres.count; a++) {
        for (uint32_t b = 0; b < a; b++) {
            if (weights[a] > 0 && weights[b] > 0 && are_one_phase(grouping, a, b)) {
                weights[b] += weights[a];
                sky_point_approach(&centres[b], &centres[a], weights[a] / weights[b]);
                weights[a] = 0;
            }
        }
    }
}

static bool stands_alone(const struct grouping *grouping, size_t cluster, double weight)
{
    const struct sky_point *centres = grouping->centres.list;

    if (grouping->phases->sampled || weight < start_up_instructions)
        return false;
    for (size_t i = 0; i < grouping->centres.count; i++)
        if (i != cluster && sky_squared_distance(&centres[i], &centres[cluster]) < unlike_any)
            return false;
    return true;
}

static void drop_small_clusters(struct grouping *grouping, const double weights[SKY_PHASES_MAX])
{
    struct sky_centres *centres = &grouping->centres;
    size_t count = centres->count;
    /* At this limit the largest cluster always stays. */
    double least_weight = fmin(least_share, 0.5 / (double)count) * grouping->total_weight;
    bool stays[SKY_PHASES_MAX];

    for (size_t i = 0; i < count; i++)
        stays[i] = weights[i] >= least_weight || stands_alone(grouping, i, weights[i]);
    centres->count = 0;
    for (size_t i = 0; i < count; i++)
        if (stays[i])
            centres->list[centres->count++] = centres->list[i];
}

static void label_intervals(struct grouping *grouping)
{
    double weights[SKY_PHASES_MAX];

    assign_intervals(grouping, weights);
    merge_shuffled_clusters(grouping, weights);
    drop_small_clusters(grouping, weights);
    assign_intervals(grouping, weights);
    smooth_intervals(grouping);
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

        phase->interval_count++;
        phase->weight += (double)interval->weight;
        sky_point_approach(&grouping->centres.list[interval->phase], &grouping->points[i],
                           (double)interval->weight / phase->weight);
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
    label_intervals(grouping);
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
                                .noise = projection->noise,
                                .least_variance =
                                    least_deviation * least_deviation + projection->noise};
    int result = group(&grouping, max_phases);

    SKY_VEC_FREE(&grouping.trust);
    return result;
}
