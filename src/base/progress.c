#include "base/progress.h"

#include <pthread.h>
#include <stdio.h>

enum {
    FIRST_DELAY = 500000000,
    REDRAW_DELAY = 100000000
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    bool enabled, visible;
    const char *label;
    uint64_t total, done, next_draw;
} progress;

void sky_progress_enable(bool enabled)
{
    progress.enabled = enabled;
}

void sky_progress_begin(const char *label, uint64_t total)
{
    if (!progress.enabled)
        return;
    pthread_mutex_lock(&lock);
    progress.label = label;
    progress.total = total;
    progress.done = 0;
    progress.next_draw = sky_now() + FIRST_DELAY;
    pthread_mutex_unlock(&lock);
}

void sky_progress_step(uint64_t amount)
{
    if (!progress.enabled)
        return;
    pthread_mutex_lock(&lock);
    progress.done += amount;
    uint64_t now = sky_now();
    if (progress.total && now >= progress.next_draw) {
        double share = (double)SKY_MIN(progress.done, progress.total) / (double)progress.total;
        fprintf(stderr, "\r%s: %.0f%%\033[K", progress.label, 100 * share);
        progress.visible = true;
        progress.next_draw = now + REDRAW_DELAY;
    }
    pthread_mutex_unlock(&lock);
}

void sky_progress_end(void)
{
    pthread_mutex_lock(&lock);
    if (progress.visible)
        fputs("\r\033[K", stderr);
    progress.visible = false;
    progress.total = 0;
    pthread_mutex_unlock(&lock);
}
