/* What `phases` and the exports of its vectors share: options, shards and merging. */
#pragma once

#include "analysis/phases/vectors.h"
#include "cli/merge.h"

extern struct sky_phase_options cli_phase_settings;
extern const struct cli_option cli_interval_options[];   /* --interval */
extern const struct cli_option cli_clustering_options[]; /* that, --max-phases and --db */

struct cli_phase_job {
    const char *name; /* its merger's */
    bool one_thread;
    int (*write)(const struct sky_query *query, const struct sky_vectors *vectors,
                 struct sky_out *out);
};

/* Collect the vectors from the trace, or from parts, and write the job's result. A shard writes a
 * part instead. Each returns 0 or a sky_error. */
int cli_phase_job_run(const struct cli_phase_job *job, const struct sky_query *query,
                      struct sky_out *out);
int cli_phase_job_merge(const struct cli_phase_job *job, const struct cli_part *parts, size_t count,
                        struct sky_out *out);
