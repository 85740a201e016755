#include "sources/sampler/event.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    PROBE_HERTZ = 100
};

/* A setting under /proc/sys/kernel, or -1. */
static long kernel_setting(const char *name)
{
    char text[64];

    snprintf(text, sizeof text, "/proc/sys/kernel/%s", name);

    FILE *file = fopen(text, "re");

    if (!file)
        return -1;

    long value = fgets(text, sizeof text, file) ? strtol(text, NULL, 10) : -1;

    fclose(file);
    return value;
}

static int explain_refusal(const struct perf_event_attr *attr, pid_t tid, int error)
{
    long paranoia = kernel_setting("perf_event_paranoid");
    long top_rate = kernel_setting("perf_event_max_sample_rate");
    bool denied = error == EACCES || error == EPERM;

    if (denied && tid != 0)
        return sky_fail(SKY_ERR_SYSTEM,
                        "not allowed to sample task %d: run as its owner, or as root", tid);
    if (denied && paranoia > 2)
        return sky_fail(
            SKY_ERR_SYSTEM,
            "sampling is not allowed, because kernel.perf_event_paranoid is %ld: run "
            "`sudo sysctl kernel.perf_event_paranoid=2` (or 1, to sample the kernel too)",
            paranoia);
    if (denied)
        return sky_fail(
            SKY_ERR_SYSTEM,
            "sampling is not allowed, although kernel.perf_event_paranoid (%ld) permits it: "
            "a container or security policy must allow perf_event_open, as with "
            "`docker run --cap-add PERFMON`",
            paranoia);
    if (error == EINVAL && attr->freq && top_rate > 0 && attr->sample_freq > (uint64_t)top_rate)
        return sky_fail(SKY_ERR_LIMIT,
                        "kernel.perf_event_max_sample_rate allows only %ld samples a second",
                        top_rate);
    if (error == EMFILE)
        return sky_fail(
            SKY_ERR_LIMIT,
            "sampling needs descriptors for each thread on each CPU: raise `ulimit -n`");
    errno = error;
    return sky_fail_errno("perf_event_open");
}

int sky_perf_event_open(struct perf_event_attr *attr, pid_t tid, int cpu)
{
    int fd = (int)syscall(SYS_perf_event_open, attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    int error = errno;

    if (fd >= 0)
        return fd;
    fd = explain_refusal(attr, tid, error);
    errno = error;
    return fd;
}

struct perf_event_attr sky_sample_event_attr(const struct sky_sample_event *event, uint64_t hertz)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = event->type,
        .config = event->config,
        .precise_ip = event->precision,
        .freq = true,
        .sample_freq = hertz,
        .disabled = true,
        .exclude_kernel = !event->kernel,
        /* Recent kernels refuse an ordinary user kernel call chains, even where there are none. */
        .exclude_callchain_kernel = !event->kernel,
        /* IBS refuses all filters; elsewhere this one needs no rights. */
        .exclude_hv = !event->kernel};
}

/* Finds whether the event opens, and gives up the kernel if it must. */
static int probe(struct sky_sample_event *event)
{
    int fd = -1;

    for (int kernel = event->kernel; kernel >= 0 && fd < 0; kernel--) {
        event->kernel = kernel;

        struct perf_event_attr attr = sky_sample_event_attr(event, PROBE_HERTZ);

        fd = sky_perf_event_open(&attr, 0, -1);
    }
    SKY_TRY(fd);
    close(fd);
    return 0;
}

static const struct {
    const char *name;
    uint32_t type;
    uint64_t config;
    int top_precision;
} kinds[] = {
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, SKY_MAX_PRECISION},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, SKY_MAX_PRECISION},
    {"cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, 0},
};

/* `name` may be NULL for any. Stops after `wanted`. */
static int find_events(struct sky_sample_event *events, int wanted, const char *name,
                       bool user_only)
{
    int found = 0;
    int result = SKY_ERR_USAGE;

    for (size_t kind = 0; kind < SKY_COUNT_OF(kinds); kind++) {
        for (int precision = kinds[kind].top_precision; precision >= 0 && found < wanted;
             precision--) {
            struct sky_sample_event *event = &events[found];

            *event = (struct sky_sample_event){.type = kinds[kind].type,
                                               .config = kinds[kind].config,
                                               .precision = precision,
                                               .kernel = !user_only};
            snprintf(event->name, sizeof event->name, "%s%.*s", kinds[kind].name,
                     precision ? precision + 1 : 0, ":ppp");
            if (name && strcmp(name, kinds[kind].name) != 0 && strcmp(name, event->name) != 0)
                continue;
            result = probe(event);
            found += result == 0;
        }
    }
    return found > 0 ? found : result;
}

int sky_sample_events(struct sky_sample_event events[SKY_MAX_SAMPLE_EVENTS])
{
    return find_events(events, SKY_MAX_SAMPLE_EVENTS, NULL, false);
}

int sky_sample_event_choose(struct sky_sample_event *event, const char *name, bool user_only)
{
    int result = find_events(event, 1, name, user_only);

    if (result == SKY_ERR_USAGE)
        return sky_fail(
            result, "no event is called '%s': there are cycles, instructions and cpu-clock", name);
    if (result < 0 && name && (errno == ENOENT || errno == EOPNOTSUPP || errno == ENODEV))
        return sky_fail(SKY_ERR_UNSUPPORTED,
                        "this machine cannot sample %s; cpu-clock works everywhere", name);
    return SKY_MIN(result, 0);
}
