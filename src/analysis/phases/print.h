/* Phases as text, with a strip for each thread, and as JSON. There is at least one interval. */
#pragma once

#include "analysis/phases/phases.h"

void sky_phases_print(const struct sky_phases *phases, const struct sky_trace *trace,
                      struct sky_out *out);
void sky_phases_print_json(const struct sky_phases *phases, const struct sky_trace *trace,
                           struct sky_out *out);
