/* Weighted k-means, with k chosen by the Bayesian information criterion. */
#pragma once

#include "analysis/phases/phases.h"

enum {
    SKY_DIMENSIONS = 32
};

struct sky_point {
    float at[SKY_DIMENSIONS];
};

struct sky_centres {
    size_t count;
    struct sky_point list[SKY_PHASES_MAX];
};

struct sky_kmeans_input {
    const struct sky_point *points;
    const double *weights; /* 1 for a whole observation; 0 leaves a point out */
    size_t count;
    size_t max_centres;
    /* Variation of this size in each dimension is noise, and no reason to split a cluster. */
    double least_variance;
};

/* Some point must have a weight. The result is repeatable. Returns 0 or SKY_ERR_NOMEM. */
int sky_kmeans(const struct sky_kmeans_input *input, struct sky_centres *centres);

size_t sky_nearest_centre(const struct sky_centres *centres, const struct sky_point *point);
float sky_point_dot(const struct sky_point *a, const struct sky_point *b);
float sky_squared_distance(const struct sky_point *a, const struct sky_point *b);
/* Moves `point` this fraction of the way: the step of a running mean. */
void sky_point_approach(struct sky_point *point, const struct sky_point *target, double fraction);
