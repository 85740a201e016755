/*
 * Writes the targets of a packed chunk, the counterpart of flow/targets.c:
 * nothing for a return that matches the return stack, and otherwise a short code for an entry in
 * the chunk's dictionary, which holds only the bits in which each address differs from the last.
 */
#pragma once

#include "base/map.h"
#include "flow/walk.h"

struct sky_target_entry {
    uint64_t address;
    uint32_t uses, index;
};

/* Zeroed at first. */
struct sky_target_coder {
    uint64_t stack[SKY_RETURN_STACK];
    uint8_t top;
    uint32_t predicted;   /* returns since the last one that was not */
    struct sky_map index; /* by address; one more than its place in `entries` */
    SKY_VEC(struct sky_target_entry) entries;
    SKY_VEC(uint32_t) targets; /* places in `entries` */
    struct sky_buffer codes, dictionary, returns;
};

/* The exits that the coder must see. */
unsigned sky_target_coder_watch(void *context, struct sky_block *block);

/* Returns how many of the steps took a target, predicted or not. */
int sky_target_coder_add(struct sky_target_coder *coder, const struct sky_step *steps, int count);

/* Fills in the three streams, which last until the next call, and starts afresh. */
int sky_target_coder_finish(struct sky_target_coder *coder,
                            struct sky_bytes streams[SKY_STREAM_COUNT]);

void sky_target_coder_free(struct sky_target_coder *coder);
