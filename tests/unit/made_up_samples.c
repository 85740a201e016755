#include "made_up_samples.h"

#include "unit.h"

void made_up_open(struct made_up_samples *samples, const char *path)
{
    struct sky_sample_source source = {.arch = SKY_ARCH_X86_64, .event = "cycles"};

    samples->time = 0;
    assert_ok(sky_writer_create(path, &samples->writer));
    assert_ok(sky_sample_trace_open(samples->writer, &source, &samples->trace));
}

void made_up_add(struct made_up_samples *samples, struct sky_perf_record record)
{
    record.time = samples->time += 1000;
    assert_ok(sky_sample_trace_add(samples->trace, &record));
}

void made_up_sample(struct made_up_samples *samples, uint32_t pid, uint64_t pc, uint64_t weight)
{
    made_up_add(samples, (struct sky_perf_record){.type = PERF_RECORD_SAMPLE,
                                                  .pid = pid,
                                                  .tid = pid,
                                                  .sample = {.ip = pc, .period = weight}});
}

struct sky_sample_totals made_up_close(struct made_up_samples *samples)
{
    struct sky_sample_totals totals;

    assert_ok(sky_sample_trace_finish(samples->trace, &totals));
    sky_sample_trace_close(samples->trace);
    assert_ok(sky_writer_close(samples->writer, NULL));
    return totals;
}
