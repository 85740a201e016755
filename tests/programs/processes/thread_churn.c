/*
 * A fast timer fires while thousands of threads start and end, and memory levels off.
 * Check: counts threads -eq 2001
 */
#include "check.h"

enum {
    AT_ONCE = 8,
    TOLERANCE_KIB = 16 * 1024
};

static long churn(int threads)
{
    pthread_t running[AT_ONCE];
    for (int started = 0; started < threads; started += AT_ONCE) {
        for (int i = 0; i < AT_ONCE; i++)
            running[i] = start_thread(work);
        for (int i = 0; i < AT_ONCE; i++)
            join(running[i]);
    }
    return peak_kib();
}

void test(const char *argument UNUSED)
{
    handle(SIGALRM, count_signal, SA_RESTART);
    set_timer(200);
    long early = churn(400);
    long late = churn(1600);
    set_timer(0);
    CHECK(signals_seen > 0 && late < early + TOLERANCE_KIB);
}
