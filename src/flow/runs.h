/* Writes a thread's flow from "these instructions ran", for importers and tests. It works out the
 * segments, outcomes, targets, code records and generations; any sequence of addresses is valid.
 *
 * Not thread-safe: use an image and its runs from one thread at a time. Functions return 0 or a
 * negative enum sky_error.
 */
#pragma once

#include "format/writer.h"

struct sky_image; /* a space, and the code that has been written for it */
struct sky_runs;  /* a thread */

/* Adds a space without a parent. SKY_ERR_UNSUPPORTED if there is no decoder for `arch`. */
int sky_image_open(struct sky_writer *writer, uint32_t process, enum sky_arch arch,
                   struct sky_image **image);
void sky_image_close(struct sky_image *image); /* after its runs; accepts NULL */
uint32_t sky_image_space(const struct sky_image *image);

/* Starts a generation and returns it: for a mapping or name that replaces another. Code that
 * differs from what ran at its address before starts one by itself. */
uint32_t sky_image_advance(struct sky_image *image);

int sky_runs_open(struct sky_image *image, uint32_t thread, struct sky_runs **runs);

/* The whole instructions in these bytes ran, one after the other. SKY_ERR_FORMAT if one is invalid
 * or cut short; those before it are kept. */
int sky_runs_add(struct sky_runs *runs, uint64_t address, const void *bytes, size_t size);

/* Says where the last instruction led, before an event or the end. Without it, a branch there is
 * taken to have fallen through, or to have led to address 0 if it is indirect. */
int sky_runs_arrive(struct sky_runs *runs, uint64_t pc);

int sky_runs_event(struct sky_runs *runs, const struct sky_event *event);

/* What follows runs in this image. */
int sky_runs_switch(struct sky_runs *runs, struct sky_image *image);

/* Writes the rest and frees. Accepts NULL. */
int sky_runs_close(struct sky_runs *runs);
