/* Disassembly with the count of each instruction, and source where there is some. */
#pragma once

#include "query/profile.h"
#include "symbols/slots.h"

/* Writes the `top` hottest functions of the query; all of them if `top` is 0. */
int sky_annotate(const struct sky_query *query, size_t top, enum sky_slots slots,
                 struct sky_out *out);
