/*
 * An unmasked floating-point exception is reported at the instruction of the program.
 * Check: matches_stepper
 */
#include "check.h"

#include <fenv.h>

extern char division[], after_division[];

static void inspect(HANDLER_PARAMETERS)
{
    CHECK(info->si_code == FPE_FLTDIV && info->si_addr == division);
    SAVED(context, RIP) = (greg_t)after_division;
    count_signal(number, info, context);
}

void test(const char *argument UNUSED)
{
    double value = 1;
    handle(SIGFPE, inspect, 0);
    feenableexcept(FE_DIVBYZERO | FE_INEXACT);
    work();
    __asm__ volatile("division: divsd %1, %0; after_division:" : "+x"(value) : "x"(0.0));
    CHECK(signals_seen == 1 && value == 1);
}
