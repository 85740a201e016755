/* AutoFDO profiles. `edges` is one module's: see sky_edges_choose(). */
#pragma once

#include "export/feedback/edges.h"

/*
 * LLVM's sample profile, as text, for `clang -fprofile-sample-use`. Needs the module's file and its
 * debug information. A function's total is the number of instructions that ran in it.
 */
int sky_export_autofdo(const struct sky_edges *edges, const struct sky_query *query,
                       uint32_t module, struct sky_out *out);

/* The ranges and branches alone, for `llvm-profgen --unsymbolized-profile`. */
void sky_export_unsymbolized(const struct sky_edges *edges, struct sky_out *out);
