/* What /proc says about a process that is already running. Each returns 0 or a sky_error. */
#pragma once

#include <sys/types.h>

#include "base/proc.h"
#include "sources/sampler/rings.h"

/* Delivers the records that the kernel would have written for its threads and mappings. */
int sky_running_describe(pid_t pid, const sky_tids *tids, sky_record_fn *deliver, void *context);
