/* Checks the monitor: its threads, its period, samples on request, and what it refuses. */
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <skytrace/monitor.h>

#include "check.h"

enum {
    MILLISECOND = 1000000
};

static struct sky_monitor *monitor;
static atomic_uint spinner_samples, requested_samples;
static pthread_barrier_t turn;

static void on_sample(void *context, const struct sky_monitor_sample *sample)
{
    CHECK(context == &monitor && sample->pid == (uint32_t)getpid());
    spinner_samples += strcmp(sample->function, "spin") == 0;
    if (strcmp(sample->function, "ask_for_sample") == 0 && sample->weight == 1) {
        requested_samples++;
        CHECK(sample->tid == (uint32_t)gettid() && !sample->in_kernel);
        CHECK(sky_monitor_sample_now(monitor) < 0 && sky_monitor_stop(monitor) < 0);
        CHECK(sky_monitor_phase(monitor) == SKY_PHASE_UNKNOWN);
    }
}

static long thread_time(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 * MILLISECOND + now.tv_nsec;
}

/* Runs for 100 ms on each of its two turns. */
static void *spin(void *unused)
{
    for (int round = 0; round < 2; round++) {
        pthread_barrier_wait(&turn);
        for (long end = thread_time() + 100L * MILLISECOND; thread_time() < end;)
            for (volatile int i = 0; i < 200000; i++)
                ;
        pthread_barrier_wait(&turn);
    }
    return unused;
}

static __attribute__((noinline)) void ask_for_sample(void)
{
    CHECK(sky_monitor_sample_now(monitor) == 0);
}

static unsigned samples_of_one_turn(void)
{
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    ask_for_sample();
    return atomic_exchange(&spinner_samples, 0);
}

static __attribute__((noinline)) void check_sample_now(void)
{
    unsigned before = requested_samples;

    ask_for_sample();
    CHECK(requested_samples == before + 1);
}

static void check_refusals(void)
{
    struct {
        struct sky_monitor_options known;
        int newer;
    } future = {{.size = sizeof future}, 1};

    CHECK(sky_monitor_start(&(struct sky_monitor_options){0}, &monitor) < 0 && !monitor);
    CHECK(sky_monitor_start(&future.known, &monitor) < 0);
    future.known = (struct sky_monitor_options){.size = sizeof future.known, .period = 1};
    CHECK(sky_monitor_start(&future.known, &monitor) < 0 && strstr(sky_last_error(), "period"));
}

int main(int argc, char **argv)
{
    struct sky_monitor_options options = {.size = sizeof options,
                                          .period = 5 * MILLISECOND,
                                          .output = argv[argc - 1],
                                          .on_sample = on_sample,
                                          .context = &monitor,
                                          .call_chains = 1};
    pthread_t spinner;

    CHECK(argc == 2);
    check_refusals();
    CHECK(sky_monitor_start(&options, &monitor) == 0);
    /* This thread has only inherited its event, and must still follow a change of period. */
    pthread_barrier_init(&turn, NULL, 2);
    CHECK(pthread_create(&spinner, NULL, spin, NULL) == 0);

    unsigned slow = samples_of_one_turn();

    CHECK(sky_monitor_set_period(monitor, MILLISECOND / 2) == 0);

    unsigned fast = samples_of_one_turn();

    CHECK(slow >= 5 && slow <= 40 && fast >= 100 && fast <= 400);
    pthread_join(spinner, NULL);
    check_sample_now();
    CHECK(sky_monitor_stop(monitor) == 0);
    puts("the monitor is right");
    return 0;
}
