/* The kernel's /proc/profile: the step, then a 32-bit count for each bucket from _stext on. */
#pragma once

#include "export/buffer/buffer.h"

struct sky_readprofile {
    uint64_t start, end; /* _stext and _etext */
    unsigned shift;
    uint64_t unit; /* how many instructions or samples one count stands for */
};

/* `start` is SKY_UNKNOWN to take the module's _stext, or else the start of its code. */
int sky_readprofile_plan(struct sky_readprofile *plan, const struct sky_profile_buffer *buffer,
                         const struct sky_query *query, unsigned shift, uint64_t start);
void sky_readprofile_write(const struct sky_readprofile *plan,
                           const struct sky_profile_buffer *buffer, struct sky_out *out);
/* The System.map that goes with it: the functions that ran. */
void sky_readprofile_write_map(const struct sky_readprofile *plan,
                               const struct sky_profile_buffer *buffer, struct sky_out *out);
