/* ChampSim's instruction trace. The work is in the module champsim, which links the compressors. */
#pragma once

#include "base/out.h"
#include "format/reader.h"

enum sky_compression {
    SKY_COMPRESSION_NONE,
    SKY_COMPRESSION_GZIP,
    SKY_COMPRESSION_XZ
};

struct sky_champsim_export {
    uint32_t thread;
    uint64_t from, to; /* positions */
    enum sky_compression compression;
    /* Results. */
    uint64_t instructions, gaps;
};

/* Writes one 64-byte record for each instruction of an x86-64 thread. */
typedef int sky_export_champsim_fn(struct sky_trace *trace, struct sky_champsim_export *job,
                                   struct sky_out *out);
SKY_EXPORT sky_export_champsim_fn sky_export_champsim;
