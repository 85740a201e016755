/*
 * The log of `record --mem`. It lies behind the thread, and r11 is an offset from GS, so that the
 * one register indexes two arrays: the log's bytes, and a 64-bit value for each that is a tag.
 */
#pragma once

#include "agent/log/values.h"
#include "agent/thread.h"

#pragma GCC visibility push(hidden)

/* From the thread to its log. */
#define DATA_LOG_OFFSET ((sizeof(struct thread) + 63) & ~63UL)

static inline struct data_log *data_log(const struct thread *thread)
{
    return (struct data_log *)((uint8_t *)thread + DATA_LOG_OFFSET);
}

/* Moves the values of a log to the thread's chunk, and marks them for the job to skip. */
void data_pack(struct thread *thread, enum pack_path path, struct pack_job *job);
/* Clears the tags past the end of the log, after a block that did not run to its end. */
void data_discard_unfinished(struct thread *thread);

/* Just before translated code runs: if that starts a segment, notes its registers. */
void data_enter(struct thread *thread);
/* After a segment has been written. */
void data_end_segment(struct thread *thread);
bool data_has_room(const struct progress *progress);

#pragma GCC visibility pop
