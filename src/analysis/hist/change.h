/* How the counts of functions changed from one run to another. */
#pragma once

#include "analysis/hist/hist.h"

struct sky_change {
    const char *name, *module; /* they belong to the histograms */
    uint64_t before, after;
};

struct sky_changes {
    uint64_t before, after;
    SKY_VEC(struct sky_change) rows; /* the functions that changed, the greatest change first */
};

/*
 * Compares two histograms by function. Functions are matched by name and module; by name alone in
 * modules that only one run has, so that ./old can be compared with ./new.
 */
int sky_changes_find(const struct sky_hist *before, const struct sky_hist *after,
                     struct sky_changes *changes);
void sky_changes_free(struct sky_changes *changes);

/* Writes a table of the first `top` rows (0: all) and the total. */
void sky_changes_write_table(const struct sky_changes *changes, size_t top, struct sky_out *out);

/*
 * The gate for CI. Returns 1 if `current` exceeds `baseline` by more than `max_increase` (0.01 for
 * 1%), 0 if not, or an error. Writes the verdict to `report` and, after an excess, the functions
 * that grew. Either histogram may have a total but no rows.
 */
int sky_check_baseline(const struct sky_hist *baseline, const struct sky_hist *current,
                       double max_increase, struct sky_out *report);
