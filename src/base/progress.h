/*
 * One line of progress on standard error. It appears only if the program has enabled it, and only
 * once the work has taken long enough to wonder about. Any thread may report.
 */
#pragma once

#include "base/util.h"

void sky_progress_enable(bool enabled);
/* Reaching `total` erases the line. */
void sky_progress_set(const char *label, uint64_t done, uint64_t total);
/* The same for work that is counted in steps. `label` must last until the end. */
void sky_progress_begin(const char *label, uint64_t total);
void sky_progress_step(uint64_t amount);
/* Erases the line. Harmless when there is none. */
void sky_progress_end(void);
