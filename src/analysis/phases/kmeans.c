/*
 * Centres are added one at a time, each the best of a few k-means++ draws, so the fit for k + 1
 * starts from that for k and converges in a few rounds. The score is Pelleg and Moore's BIC for
 * spherical Gaussians, as in SimPoint, with a floor under the variance: without one, the smallest
 * wobble of a steady program looks as significant as a change of phase.
 */
#include "analysis/phases/kmeans.h"

#include <math.h>

enum {
    MAX_FITTED_POINTS = 2000,
    DRAWS = 8,
    MAX_ROUNDS = 30,
    PATIENCE = 5, /* values of k without a better score, before giving up */
    LANES = 8,
};

struct member {
    struct sky_point point;
    double weight;
    size_t centre;
    float distance; /* squared, to that centre */
};

struct fit {
    SKY_VEC(struct member) members;
    double total_weight;
    struct sky_centres centres;
    uint64_t random;
};

/* Separate sums in a fixed order let the compiler use vectors without changing the result. */
static float sum_lanes(const float lanes[LANES])
{
    return ((lanes[0] + lanes[4]) + (lanes[1] + lanes[5])) +
           ((lanes[2] + lanes[6]) + (lanes[3] + lanes[7]));
}

float sky_point_dot(const struct sky_point *a, const struct sky_point *b)
{
    float lanes[LANES] = {0};

    for (size_t i = 0; i < SKY_DIMENSIONS; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[lane] += a->at[i + lane] * b->at[i + lane];
    return sum_lanes(lanes);
}

float sky_squared_distance(const struct sky_point *a, const struct sky_point *b)
{
    struct sky_point difference;

    for (size_t i = 0; i < SKY_DIMENSIONS; i++)
        difference.at[i] = a->at[i] - b->at[i];
    return sky_point_dot(&difference, &difference);
}

void sky_point_approach(struct sky_point *point, const struct sky_point *target, double fraction)
{
    for (size_t i = 0; i < SKY_DIMENSIONS; i++)
        point->at[i] += (target->at[i] - point->at[i]) * (float)fraction;
}

size_t sky_nearest_centre(const struct sky_centres *centres, const struct sky_point *point)
{
    size_t nearest = 0;
    float least = INFINITY;

    for (size_t i = 0; i < centres->count; i++) {
        float distance = sky_squared_distance(&centres->list[i], point);

        if (distance < least) {
            least = distance;
            nearest = i;
        }
    }
    return nearest;
}

static double random_fraction(struct fit *fit)
{
    return ldexp((double)(sky_random(&fit->random) >> 11), -53);
}

/* Of very many points, takes a random sample in which each stands for the same weight. */
static int choose_members(struct fit *fit, const struct sky_kmeans_input *input)
{
    double total = 0;

    for (size_t i = 0; i < input->count; i++)
        total += input->weights[i];
    for (size_t i = 0; i < input->count; i++) {
        double weight = input->weights[i];
        double chance =
            input->count <= MAX_FITTED_POINTS ? 1 : fmin(weight / total * MAX_FITTED_POINTS, 1);

        if (weight == 0 || (random_fraction(fit) >= chance && fit->members.count > 0))
            continue;
        weight = fmin(weight / chance, 1);
        SKY_TRY(SKY_VEC_PUSH(&fit->members,
                             (struct member){.point = input->points[i], .weight = weight}));
        fit->total_weight += weight;
    }
    return 0;
}

/* Returns whether any member changed its centre. */
static bool assign_members(struct fit *fit)
{
    bool moved = false;

    SKY_VEC_EACH(member, &fit->members) {
        size_t centre = sky_nearest_centre(&fit->centres, &member->point);

        moved |= centre != member->centre;
        member->centre = centre;
        member->distance = sky_squared_distance(&fit->centres.list[centre], &member->point);
    }
    return moved;
}

static void move_centres(struct fit *fit)
{
    double weights[SKY_PHASES_MAX] = {0};

    SKY_VEC_EACH(member, &fit->members) {
        weights[member->centre] += member->weight;
        sky_point_approach(&fit->centres.list[member->centre], &member->point,
                           member->weight / weights[member->centre]);
    }
}

static void settle(struct fit *fit)
{
    assign_members(fit);
    for (int round = 0; round < MAX_ROUNDS; round++) {
        move_centres(fit);
        if (!assign_members(fit))
            break;
    }
}

/* The weighted sum of squared distances, if there were also a centre at `extra` (may be NULL). */
static double error_with(const struct fit *fit, const struct sky_point *extra)
{
    double error = 0;

    SKY_VEC_EACH(member, &fit->members) {
        float distance = extra ? sky_squared_distance(extra, &member->point) : INFINITY;

        error += member->weight * SKY_MIN(member->distance, distance);
    }
    return error;
}

static const struct sky_point *draw_far_point(struct fit *fit, double error)
{
    double left = random_fraction(fit) * error;

    SKY_VEC_EACH(member, &fit->members) {
        left -= member->weight * member->distance;
        if (left < 0)
            return &member->point;
    }
    return &SKY_VEC_LAST(&fit->members).point;
}

static void add_centre(struct fit *fit)
{
    double error = error_with(fit, NULL);
    double least = INFINITY;

    for (int draw = 0; draw < DRAWS; draw++) {
        const struct sky_point *candidate = draw_far_point(fit, error);
        double remaining = error_with(fit, candidate);

        if (remaining < least) {
            least = remaining;
            fit->centres.list[fit->centres.count] = *candidate;
        }
    }
    fit->centres.count++;
}

static double information_criterion(const struct fit *fit, double least_variance)
{
    double weights[SKY_PHASES_MAX] = {0};
    double count = fit->total_weight;
    double error = error_with(fit, NULL);
    double variance = fmax(error / (count * SKY_DIMENSIONS), least_variance);
    double likelihood = -count * SKY_DIMENSIONS / 2 * log(variance) - error / (2 * variance);
    double parameters = (double)fit->centres.count * (SKY_DIMENSIONS + 1);

    SKY_VEC_EACH(member, &fit->members)
        weights[member->centre] += member->weight;
    for (size_t i = 0; i < fit->centres.count; i++)
        if (weights[i] > 0)
            likelihood += weights[i] * log(weights[i] / count);
    return likelihood - parameters / 2 * log(fmax(count, 2));
}

static void search(struct fit *fit, const struct sky_kmeans_input *input, struct sky_centres *best)
{
    size_t most = SKY_MIN(input->max_centres, fit->members.count);
    double best_score = -INFINITY;

    for (fit->centres.count = 1;; add_centre(fit)) {
        settle(fit);

        double score = information_criterion(fit, input->least_variance);

        if (score > best_score) {
            best_score = score;
            *best = fit->centres;
        }
        if (fit->centres.count >= SKY_MIN(most, best->count + PATIENCE))
            return;
    }
}

int sky_kmeans(const struct sky_kmeans_input *input, struct sky_centres *centres)
{
    struct fit fit = {0};
    int result = choose_members(&fit, input);

    if (result == 0)
        search(&fit, input, centres);
    SKY_VEC_FREE(&fit.members);
    return result;
}
