/*
 * Sampling one's own process, and hearing about its phases.
 *
 *     struct sky_monitor_options options = {.size = sizeof options, .on_phase = retune};
 *     sky_monitor_start(&options, &monitor);
 *     ...
 *     sky_monitor_stop(monitor);
 *
 * A monitor samples the process's threads, and the threads and children that they start. It uses
 * no signals. Callbacks run one at a time, on the monitor's own thread or inside sample_now and
 * stop. A child of fork() must not use its parent's monitor.
 */
#ifndef SKYTRACE_MONITOR_H
#define SKYTRACE_MONITOR_H

#include <skytrace/error.h>
#include <skytrace/regs.h>

#define SKY_PHASE_UNKNOWN UINT32_MAX

struct sky_monitor;

/* The text in these two lasts until the callback returns. */
struct sky_phase_change {
    uint32_t phase;
    uint32_t previous, predicted; /* or SKY_PHASE_UNKNOWN */
    int is_new;                   /* not seen before, nor in the signature file */
    uint64_t time;                /* CLOCK_MONOTONIC nanoseconds */
    const char *function;         /* the symbol that it mostly ran when first seen */
};

struct sky_monitor_sample {
    uint64_t pc, time;
    uint64_t weight; /* the nanoseconds or cycles that it stands for; 1 if taken on request */
    uint32_t pid, tid;
    int in_kernel;
    const char *function; /* the symbol, or "" */
    const char *module;
};

/* Set `size` to the size of the structure. Zero gives the defaults. */
struct sky_monitor_options {
    size_t size;
    /* Nanoseconds of a thread's running time between samples; at least 10,000. The default is
     * 500,000, or 1,000,000 with on_phase, which also makes it four times longer in stable phases.
     */
    uint64_t period;
    const char *output; /* a trace to write when the monitor stops */
    const char *db;     /* a file of phase signatures to start from, and to add to */
    void (*on_phase)(void *context, const struct sky_phase_change *change);
    void (*on_sample)(void *context, const struct sky_monitor_sample *sample);
    void *context;
    uint64_t call_chains; /* not 0: keep them in the trace */
};

SKY_API int sky_monitor_start(const struct sky_monitor_options *options,
                              struct sky_monitor **monitor);

/* Delivers the last samples, writes the files and frees. Also reports a failure of the monitor's
 * thread. Refused in a callback; accepts NULL. */
SKY_API int sky_monitor_stop(struct sky_monitor *monitor);

/* These two may be called from any thread, and from callbacks. */
SKY_API int sky_monitor_set_period(struct sky_monitor *monitor, uint64_t period);
/* SKY_PHASE_UNKNOWN before the first change, and without on_phase. */
SKY_API uint32_t sky_monitor_phase(struct sky_monitor *monitor);

/* Delivers the samples so far, then one at the snapshot. Refused in a callback. */
SKY_API int sky_monitor_sample_at(struct sky_monitor *monitor, const struct sky_regs *regs);

/* Takes one sample, here and now. */
SKY_INLINE int sky_monitor_sample_now(struct sky_monitor *monitor)
{
    struct sky_regs regs;

    sky_regs_here(&regs);
    return sky_monitor_sample_at(monitor, &regs);
}

#endif
