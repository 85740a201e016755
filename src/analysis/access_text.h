#pragma once

#include "base/out.h"
#include "flow/accesses.h"

/* Writes "  ; read 8 at 0x1000, write 16x8 at 0x2000" for an instruction, or nothing. */
int sky_out_accesses(struct sky_out *out, struct sky_accesses *reader, uint32_t thread,
                     uint64_t position);
