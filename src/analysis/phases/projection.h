/*
 * Turns interval vectors into points of few dimensions, by random projection.
 *
 * What is projected is the square roots of the shares. Distances are then Hellinger's: they run
 * from 0 to the root of 2 for flat and peaked profiles alike, and sampling noise has the same size
 * in every direction. That is what lets one set of thresholds serve every program.
 */
#pragma once

#include "analysis/phases/kmeans.h"
#include "analysis/phases/signature.h"
#include "analysis/phases/vectors.h"

struct sky_projection {
    SKY_VEC(struct sky_point) points; /* by interval */
    /* A floor for the variance in each dimension, from the noise of sampling; 0 for a trace. */
    double noise;
};

/* Returns 0 or SKY_ERR_NOMEM; free the points even then. */
int sky_vectors_project(const struct sky_vectors *vectors, struct sky_projection *projection);

struct sky_code_place sky_site_place(const struct sky_vector_site *site);
