/* Finishes a trace: instruction counts, short chunks to seek in, compressed targets, merged code.
 */
#pragma once

#include "flow/parallel.h"

/* Zero gives the defaults. */
struct sky_pack_options {
    int level; /* of zstd */

    /* Keeps only the last this many instructions of each thread, after a SKY_GAP_DROPPED; 0 keeps
     * all. A chunk with data addresses is kept whole. */
    uint64_t last;

    /* Only its workers and progress are used. May be NULL. */
    const struct sky_selection *selection;

    /* For sky_trace_checkpoints(). Those of the input are not copied. */
    struct sky_bytes checkpoints;

    void *context;

    /* With `last`: writes the callers at `position` of the input's `thread`, innermost first, and
     * returns how many. They become a SKY_EVENT_CALL_CHAIN after the gap. Workers call it in
     * parallel. May be NULL. */
    int (*chain)(void *context, struct sky_trace *input, uint32_t thread, uint64_t position,
                 uint64_t *chain, size_t capacity);
};

/* Writes `input`, packed, to `path`, atomically: so that may be the input's own path. Damage stays
 * as gaps, and the output says that it is incomplete. `size` may be NULL. */
int sky_pack(struct sky_trace *input, const char *path, const struct sky_pack_options *options,
             uint64_t *size);
