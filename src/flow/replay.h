/* Works out each instruction's accesses from a chunk's data streams: see format/data.h. */
#pragma once

#include "flow/accesses.h"
#include "format/bytes.h"
#include "format/data.h"
#include "isa/x86_effects.h"

enum {
    SKY_MAX_ACCESSES = 32 /* every other byte of a 64-byte vector */
};

struct sky_replay {
    struct sky_input values, segments; /* what follows the current segment */
    struct sky_input input;            /* the rest of its values */
    struct sky_data_start start;
    uint64_t registers[SKY_X86_REGISTERS];
    uint16_t known;
    struct sky_access accesses[SKY_MAX_ACCESSES];
    struct sky_data_model model;
};

void sky_replay_chunk(struct sky_replay *replay, struct sky_bytes values,
                      struct sky_bytes segments);
/* False if the chunk has no more, as when its thread was killed. */
bool sky_replay_begin_segment(struct sky_replay *replay);
/* False if the segment's values were not exactly used up. */
bool sky_replay_end_segment(struct sky_replay *replay);

/* Runs the instruction from `pc` to `end`. Returns how many of `accesses` it filled in. */
unsigned sky_replay_insn(struct sky_replay *replay, const struct sky_x86_effects *effects,
                         uint64_t pc, uint64_t end);

/* After any branch. */
static inline void sky_replay_forget(struct sky_replay *replay)
{
    replay->known = 0;
}
