/* BOLT's pre-aggregated profile, which `llvm-bolt --pa -p FILE` and `perf2bolt --pa` read. */
#pragma once

#include "export/feedback/edges.h"

/* `edges` is one module's: see sky_edges_choose(). */
int sky_export_bolt(const struct sky_edges *edges, struct sky_out *out);
