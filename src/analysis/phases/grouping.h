/* Decides which intervals form a phase, and which one stands for it. */
#pragma once

#include "analysis/phases/projection.h"

/*
 * Takes phases->intervals, of which there is at least one, and sets the phase of each. Fills the
 * list in order of first appearance, but for the functions. Returns 0 or SKY_ERR_NOMEM.
 */
int sky_phases_group(struct sky_phases *phases, const struct sky_projection *projection,
                     size_t max_phases);
