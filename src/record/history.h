/*
 * The newest chunks of each running thread, compressed, in memory. Counting instructions would take
 * a walk, so it keeps as many branches as it was asked for instructions. Any thread may call these.
 */
#pragma once

#include "format/writer.h"

struct history;

/* The chunks of threads that have ended go to `spool`. */
int history_open(uint64_t last, struct sky_writer *spool, struct history **history);
void history_close(struct history *history); /* accepts NULL */

/* If there is no memory for the chunk, the trace gets a gap. */
void history_keep(struct history *history, const struct sky_raw_chunk *chunk);

/* The thread has made this many chunks, some of which may still be on their way. */
void history_end_thread(struct history *history, uint32_t thread, uint64_t chunks);

/*
 * A copy is made in three steps. From the hold on, nothing is dropped or spooled. Each running
 * thread's copy ends with its `tail`, which is not kept. Writing ends the hold; `writer` may be
 * NULL.
 */
void history_hold(struct history *history);
void history_set_tail(struct history *history, const struct sky_raw_chunk *tail);
void history_write(struct history *history, struct sky_writer *writer);
