/* Folded stacks, as flamegraph.pl, inferno and speedscope read them: "main;parse;next 1234". */
#pragma once

#include "analysis/calls/outline.h"

/* What the outline has left out counts to its caller. Returns 0 or a sky_error. */
int sky_export_folded(struct sky_out *out, const struct sky_call_tree *tree,
                      const struct sky_outline *outline);
