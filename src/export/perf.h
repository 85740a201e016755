/* A perf.data with Intel PT packets. The work is in the module pt_export, which links libipt. */
#pragma once

#include "base/out.h"
#include "flow/parallel.h"

struct sky_perf_export {
    uint64_t packet_bytes;
    bool wrote_code_file;
    bool lost_loop; /* a loop with no conditional or indirect branch ran; PT cannot count those */
};

/*
 * Writes the selected threads and positions to `out`, which must be a regular file. Code that is
 * in no file on this machine goes to `code_path`, which must be absolute.
 */
typedef int sky_export_perf_fn(struct sky_trace *trace, const struct sky_selection *selection,
                               struct sky_out *out, const char *code_path,
                               struct sky_perf_export *result);
SKY_EXPORT sky_export_perf_fn sky_export_perf;
