/* The files of SimPoint 3, which gem5 also reads. Intervals are counted from 0. */
#pragma once

#include "analysis/phases/vectors.h"

/* A line "T:BLOCK:INSTRUCTIONS :BLOCK:INSTRUCTIONS ..." for each interval, with blocks numbered
 * from 1. Returns 0 or SKY_ERR_NOMEM. */
int sky_write_bbv(const struct sky_vectors *vectors, struct sky_out *out);

/* For each phase a line "INTERVAL ID" in `points`, and a line "WEIGHT ID" in `weights`. */
void sky_write_simpoints(const struct sky_phases *phases, struct sky_out *points,
                         struct sky_out *weights);
