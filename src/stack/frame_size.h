/* How much stack a function uses, worked out from the code in the trace. */
#pragma once

#include "format/reader.h"

/*
 * The bytes by which the stack pointer at `pc` lies below that at `entry`. Returns -1 if that
 * varies or cannot be told, and for instruction sets other than x86-64.
 */
long sky_frame_size(struct sky_trace *trace, uint32_t space, uint32_t generation, uint64_t entry,
                    uint64_t pc);
