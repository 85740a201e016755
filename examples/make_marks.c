/*
 * Puts marks and a region into its own trace.
 *
 *     skytrace record -- make_marks && list_marks trace.sky
 */
#include <stdio.h>

#include <skytrace/mark.h>

/* The mark names the function that complained, not this one. */
static __attribute__((noinline)) void complain(const char *message)
{
    struct sky_regs caller;

    sky_fetch_caller_regs(&caller, 1);
    sky_mark_at(message, &caller);
}

static __attribute__((noinline)) unsigned collatz_steps(unsigned long number)
{
    unsigned steps = 0;

    for (; number > 1; steps++) {
        if (steps == 100)
            complain("taking long");
        number = number % 2 ? 3 * number + 1 : number / 2;
    }
    return steps;
}

int main(int argc, char **argv)
{
    (void)argv;
    sky_region_start();
    sky_mark("begin");

    unsigned steps = collatz_steps(26 + (unsigned long)argc);

    sky_mark("end");
    sky_region_stop();
    printf("%u steps\n", steps);
    return 0;
}
