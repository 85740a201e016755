/* Writes the scripts of a long thread on other cores, ahead of its tracker. */
#pragma once

#include "stack/feed.h"

/* Does what a feed has stopped for. Returns 0 to go on, or a negative sky_error. */
typedef int sky_stop_fn(void *context, enum sky_feed_stop stop);

/* Whether that would pay for a feed that has just been started. */
bool sky_ahead_pays(const struct sky_feed *feed);
/* Runs such a feed to its end. Returns 0 or a negative sky_error. */
int sky_ahead_run(struct sky_feed *feed, sky_stop_fn *on_stop, void *context);
