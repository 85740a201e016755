/* Finds the code of a perf.data's mappings, in files that match the recorded build ids. */
#pragma once

#include "sources/hardware/session.h"

struct session_file {
    uint32_t module;
    struct sky_mapped contents; /* empty if the file cannot be used */
};

/* Applies an MMAP or MMAP2 record. */
int session_map(struct session *session, const struct sky_perf_record *record);
/* Maps the file that the options name as the kernel, moved so that it starts at `text` if not 0. */
int session_map_kernel(struct session *session, uint64_t text);
