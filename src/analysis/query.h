/* What an analysis is asked about: a trace, its names, and the part of it that matters. */
#pragma once

#include "base/util.h"

/* A zeroed filter selects everything. */
struct sky_filter {
    uint64_t pid, tid;    /* 0: any */
    uint64_t from, count; /* positions within each thread; a count of 0 runs to the end */
    const char *function; /* NULL: any; else a name or a shell pattern */
    /* The work is split into `shards` (0: not split), and this is number `shard`, from 0. */
    uint32_t shard, shards;
};

struct sky_query {
    const char *path;
    struct sky_trace *trace;
    struct sky_symbols *symbols;
    struct sky_filter filter;
};
