/* What /proc says about a process that is already running. Each returns 0 or a sky_error. */
#pragma once

#include <sys/types.h>

#include "base/vec.h"
#include "sources/sampler/rings.h"

typedef SKY_VEC(pid_t) sky_tids;

int sky_running_threads(pid_t pid, sky_tids *tids);

/* Delivers the records that the kernel would have written for its threads and mappings. */
int sky_running_describe(pid_t pid, const sky_tids *tids, sky_record_fn *deliver, void *context);

/* Reads /proc/PID/NAME into `text`, with a closing NUL. Returns the size, 0 if the task is gone. */
size_t sky_running_read(pid_t pid, const char *name, char *text, size_t capacity);
