/* Alternates between two kinds of work, and prints its own changes of phase. */
#include <stdio.h>
#include <time.h>

#include <skytrace/monitor.h>

static volatile unsigned long sink = 1;

static __attribute__((noinline)) void multiply(void)
{
    for (int i = 0; i < 1000000; i++)
        sink *= 6364136223846793005UL;
}

static __attribute__((noinline)) void divide(void)
{
    for (int i = 0; i < 1000000; i++)
        sink = -1UL / (sink | 1);
}

static void repeat_for_a_while(void (*work)(void))
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 3; clock() < end;)
        work();
}

static void on_phase(void *context, const struct sky_phase_change *change)
{
    (void)context;
    printf("phase %u: %s", change->phase, change->function);
    if (change->predicted != SKY_PHASE_UNKNOWN)
        printf(", next likely %u", change->predicted);
    putchar('\n');
}

int main(void)
{
    struct sky_monitor_options options = {.size = sizeof options, .on_phase = on_phase};
    struct sky_monitor *monitor;

    if (sky_monitor_start(&options, &monitor) == 0) {
        for (int round = 0; round < 2; round++) {
            repeat_for_a_while(multiply);
            repeat_for_a_while(divide);
        }
        if (sky_monitor_stop(monitor) == 0)
            return 0;
    }
    fprintf(stderr, "%s\n", sky_last_error());
    return 1;
}
