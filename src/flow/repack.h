/* Walks one chunk and encodes it again, as packed chunks that are short enough to seek in. */
#pragma once

#include "flow/pack.h"
#include "flow/target_coder.h"

struct sky_packed_chunk {
    struct sky_record record; /* without its sequence */
    struct sky_buffer payload;
};

struct sky_packed_chunks {
    SKY_VEC(struct sky_packed_chunk) list;
};

/* One worker's state. Zeroed at first, but for the options. */
struct sky_repacker {
    const struct sky_pack_options *options;
    struct sky_compressor *compressor;
    struct sky_walk *walk;
    struct sky_packed_chunks *output;

    /* The chunk that is being built. */
    uint64_t position;
    struct sky_buffer control, outcomes;
    uint64_t outcome_count, target_count;
    struct sky_control state;
    struct sky_target_coder targets;

    struct sky_segment segment;
    uint64_t segment_outcome; /* its first, in the input */
};

/* Appends to `output`. What comes before about position `from` is replaced by a gap. The walk
 * must watch with sky_target_coder_watch(). */
int sky_repack(struct sky_repacker *repacker, struct sky_walk *walk, uint32_t chunk, uint64_t from,
               struct sky_packed_chunks *output);

void sky_repacker_free(struct sky_repacker *repacker);
