/*
 * One line of progress on standard error. It appears only if the program has enabled it, and only
 * once the work has taken long enough to wonder about. Steps may come from any thread.
 */
#pragma once

#include "base/util.h"

void sky_progress_enable(bool enabled);
/* `label` must last until the end. */
void sky_progress_begin(const char *label, uint64_t total);
void sky_progress_step(uint64_t amount);
/* Erases the line. Harmless when there is none. */
void sky_progress_end(void);
