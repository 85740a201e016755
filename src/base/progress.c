#include "base/progress.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

enum {
    FIRST_DELAY = 500000000,
    REDRAW_DELAY = 100000000
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    bool enabled, visible;
    uint64_t next_draw;
    const char *label;
    uint64_t total;
    _Atomic uint64_t done;
} progress;

void sky_progress_enable(bool enabled)
{
    progress.enabled = enabled;
    progress.next_draw = sky_now() + FIRST_DELAY;
}

void sky_progress_set(const char *label, uint64_t done, uint64_t total)
{
    if (!progress.enabled)
        return;
    if (done >= total) {
        sky_progress_end();
        return;
    }
    pthread_mutex_lock(&lock);
    uint64_t now = sky_now();
    if (now >= progress.next_draw) {
        fprintf(stderr, "\r%s: %.0f%%\033[K", label, 100 * (double)done / (double)total);
        progress.visible = true;
        progress.next_draw = now + REDRAW_DELAY;
    }
    pthread_mutex_unlock(&lock);
}

void sky_progress_begin(const char *label, uint64_t total)
{
    progress.label = label;
    progress.total = total;
    progress.done = 0;
}

void sky_progress_step(uint64_t amount)
{
    sky_progress_set(progress.label, atomic_fetch_add(&progress.done, amount) + amount,
                     progress.total);
}

void sky_progress_end(void)
{
    pthread_mutex_lock(&lock);
    if (progress.visible)
        fputs("\r\033[K", stderr);
    progress.visible = false;
    pthread_mutex_unlock(&lock);
}
