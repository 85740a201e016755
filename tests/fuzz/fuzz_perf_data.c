/* Whatever a perf.data file imports as must be a sound trace with that many samples. */
#include "fuzz.h"

#include <stdlib.h>

#include "analysis/phases/phases.h"
#include "sources/perf/import_samples.h"

static void check_trace(const char *path, uint64_t samples)
{
    struct sky_query query;
    struct sky_phases phases;

    if (sky_query_open(&query, path, NULL) < 0)
        abort();
    /* Absurd weights may be refused. */
    if (sky_phases_find(&phases, &query, &(struct sky_phase_options){0}) == 0) {
        SKY_VEC_EACH(interval, &phases.intervals)
            samples -= interval->length;
        if (samples != 0 || sky_trace_damage(query.trace))
            abort();
        sky_phases_free(&phases);
    }
    sky_query_close(&query);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *output = fuzz_output();
    struct sky_perf_file file;
    struct sky_sample_totals totals;

    if (sky_perf_file_parse(&file, data, size) < 0)
        return 0;
    if (sky_perf_import_samples(&file, output, &(struct sky_sample_import){0}, &totals) == 0)
        check_trace(output, totals.samples);
    sky_perf_file_close(&file);
    return 0;
}
