/* gprof's gmon.out, as <sys/gmon_out.h> lays it out. */
#pragma once

#include "export/buffer/buffer.h"
#include "export/feedback/edges.h"

/* gprof counts addresses in pairs of bytes. */
enum {
    SKY_GMON_LEAST_SHIFT = 1
};

/* Writes the chosen module's histogram, and the calls within it. Reorders the edges. */
void sky_gmon_write(const struct sky_profile_buffer *buffer, struct sky_edges *edges,
                    unsigned shift, struct sky_out *out);
