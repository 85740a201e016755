#include "sources/sampler/sampler.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "sources/sampler/running.h"

typedef SKY_VEC(int) descriptors;

struct sky_sampler {
    struct sky_sampler_options options;
    /* Always-on events that own the rings and report mappings, tasks and kernel changes. */
    struct perf_event_attr tracking;
    descriptors trackers;
    descriptors gears[SKY_GEARS];
    enum sky_gear gear;
    SKY_VEC(int) cpus; /* by ring */
    struct sky_rings rings;
    SKY_VEC(struct pollfd) polled; /* the caller's, then the rings */
};

static void close_all(descriptors *fds)
{
    SKY_VEC_EACH(fd, fds)
        close(*fd);
    SKY_VEC_FREE(fds);
}

static int switch_all(const descriptors *fds, bool on)
{
    SKY_VEC_EACH(fd, fds)
        if (ioctl(*fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0) < 0)
            return sky_fail_errno("cannot switch a sampling event");
    return 0;
}

static struct perf_event_attr shared_attr(const struct sky_sampler *sampler,
                                          const struct sky_sample_event *event, uint64_t hertz)
{
    struct perf_event_attr attr = sky_sample_event_attr(event, hertz);

    attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
                       PERF_SAMPLE_PERIOD | (sampler->options.chains ? PERF_SAMPLE_CALLCHAIN : 0);
    attr.sample_id_all = true;
    attr.inherit = true;
    attr.use_clockid = true;
    attr.clockid = CLOCK_MONOTONIC;
    return attr;
}

static struct perf_event_attr tracking_attr(const struct sky_sampler *sampler)
{
    struct sky_sample_event dummy = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY};
    struct perf_event_attr attr = shared_attr(sampler, &dummy, 0);

    attr.freq = false;
    attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = true;
    attr.ksymbol = attr.text_poke = sampler->options.event.kernel;
    attr.enable_on_exec = sampler->options.at_exec;
    attr.watermark = true;
    attr.wakeup_watermark = SKY_RING_SIZE / 4;
    return attr;
}

static int open_into(descriptors *fds, struct perf_event_attr *attr, pid_t tid, int cpu)
{
    SKY_TRY(SKY_VEC_RESERVE(fds, fds->count + 1));

    int fd = sky_perf_event_open(attr, tid, cpu);

    SKY_TRY(fd);
    fds->items[fds->count++] = fd;
    return fd;
}

/* Opens the event for each thread on each CPU, writing to that CPU's ring. */
static int open_everywhere(struct sky_sampler *sampler, descriptors *fds,
                           struct perf_event_attr *attr, const sky_tids *tids)
{
    SKY_VEC_EACH(tid, tids) {
        for (size_t ring = 0; ring < sampler->cpus.count; ring++) {
            int fd = open_into(fds, attr, *tid, sampler->cpus.items[ring]);

            if (fd < 0 && errno == ESRCH)
                break; /* the thread has ended */
            SKY_TRY(fd);
            if (ring == sampler->rings.list.count)
                SKY_TRY(sky_rings_add(&sampler->rings, fd));
            else if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, sampler->rings.list.items[ring].fd) < 0)
                return sky_fail_errno("cannot direct samples to their buffer");
        }
    }
    return fds->count > 0
               ? 0
               : sky_fail(SKY_ERR_NOT_FOUND, "process %d has ended", sampler->options.pid);
}

static int open_gears(struct sky_sampler *sampler, descriptors gears[SKY_GEARS],
                      const uint64_t hertz[SKY_GEARS], const sky_tids *tids)
{
    for (enum sky_gear gear = 0; gear < SKY_GEARS; gear++) {
        struct perf_event_attr attr = shared_attr(sampler, &sampler->options.event, hertz[gear]);

        attr.enable_on_exec = sampler->options.at_exec && gear == SKY_GEAR_FAST;
        if (hertz[gear] > 0)
            SKY_TRY(open_everywhere(sampler, &gears[gear], &attr, tids));
    }
    return 0;
}

static int find_online_cpus(struct sky_sampler *sampler)
{
    for (int cpu = 0; cpu < get_nprocs_conf(); cpu++) {
        int fd = sky_perf_event_open(&sampler->tracking, 0, cpu);

        if (fd < 0 && errno == ENODEV)
            continue;
        SKY_TRY(fd);
        close(fd);
        SKY_TRY(SKY_VEC_PUSH(&sampler->cpus, cpu));
    }
    return 0;
}

static int start(struct sky_sampler *sampler, const sky_tids *tids)
{
    const struct sky_sampler_options *options = &sampler->options;

    sampler->tracking = tracking_attr(sampler);
    SKY_TRY(find_online_cpus(sampler));
    SKY_TRY(open_everywhere(sampler, &sampler->trackers, &sampler->tracking, tids));
    SKY_TRY(open_gears(sampler, sampler->gears, options->hertz, tids));
    SKY_TRY(SKY_VEC_EXTEND(&sampler->polled, 1));
    SKY_VEC_EACH(ring, &sampler->rings.list)
        SKY_TRY(SKY_VEC_PUSH(&sampler->polled, (struct pollfd){.fd = ring->fd, .events = POLLIN}));
    if (options->at_exec)
        return 0;
    /* Tracking starts first, so that no mapping falls between it and the description. */
    SKY_TRY(switch_all(&sampler->trackers, true));
    SKY_TRY(sky_running_describe(options->pid, tids, options->deliver, options->context));
    return switch_all(&sampler->gears[SKY_GEAR_FAST], true);
}

int sky_sampler_open(const struct sky_sampler_options *options, struct sky_sampler **sampler)
{
    sky_tids tids = {0};

    *sampler = calloc(1, sizeof **sampler);
    if (!*sampler)
        return sky_fail_nomem();
    (*sampler)->options = *options;

    int result = sky_proc_threads(options->pid, &tids);

    if (result == 0)
        result = start(*sampler, &tids);
    SKY_VEC_FREE(&tids);
    if (result < 0) {
        sky_sampler_close(*sampler);
        *sampler = NULL;
    }
    return result;
}

int sky_sampler_shift(struct sky_sampler *sampler, enum sky_gear gear)
{
    if (gear == sampler->gear || sampler->gears[gear].count == 0)
        return 0;
    SKY_TRY(switch_all(&sampler->gears[sampler->gear], false));
    sampler->gear = gear;
    return switch_all(&sampler->gears[gear], true);
}

int sky_sampler_set_rates(struct sky_sampler *sampler, const uint64_t hertz[SKY_GEARS])
{
    descriptors fresh[SKY_GEARS] = {0};
    sky_tids tids = {0};
    int result = sky_proc_threads(sampler->options.pid, &tids);

    if (result == 0)
        result = open_gears(sampler, fresh, hertz, &tids);
    SKY_VEC_FREE(&tids);
    for (enum sky_gear gear = 0; gear < SKY_GEARS; gear++) {
        close_all(result < 0 ? &fresh[gear] : &sampler->gears[gear]);
        if (result == 0)
            sampler->gears[gear] = fresh[gear];
    }
    SKY_TRY(result);
    sampler->gear = SKY_GEAR_FAST;
    return switch_all(&sampler->gears[SKY_GEAR_FAST], true);
}

int sky_sampler_read(struct sky_sampler *sampler)
{
    return sky_rings_read(&sampler->rings, &sampler->tracking, sampler->options.deliver,
                          sampler->options.context);
}

bool sky_sampler_may_have_lost(const struct sky_sampler *sampler)
{
    return sky_rings_may_have_lost(&sampler->rings);
}

bool sky_sampler_wait(struct sky_sampler *sampler, int stop_fd, int milliseconds)
{
    struct pollfd *stop = sampler->polled.items;

    *stop = (struct pollfd){.fd = stop_fd, .events = POLLIN};
    if (poll(sampler->polled.items, sampler->polled.count, milliseconds) <= 0)
        return false;
    /* A ring whose own thread has ended still fills, but would wake us without pause. */
    SKY_VEC_EACH(polled, &sampler->polled)
        if (polled->revents & POLLHUP)
            polled->fd = -1;
    return stop->revents != 0;
}

void sky_sampler_close(struct sky_sampler *sampler)
{
    if (!sampler)
        return;
    for (enum sky_gear gear = 0; gear < SKY_GEARS; gear++)
        close_all(&sampler->gears[gear]);
    sky_rings_free(&sampler->rings);
    close_all(&sampler->trackers);
    SKY_VEC_FREE(&sampler->cpus);
    SKY_VEC_FREE(&sampler->polled);
    free(sampler);
}
