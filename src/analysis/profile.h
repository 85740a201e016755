/*
 * How often each instruction or function ran, or was sampled. Code of a module counts together
 * whichever processes ran it, and wherever they had mapped it.
 */
#pragma once

#include "analysis/query.h"
#include "base/vec.h"

/* Counts, and for samples what their uncertainty is derived from. */
struct sky_amount {
    uint64_t count; /* instructions or samples */
    /* Shares go by weight. Only samples taken at varying rates have weights other than 1. */
    uint64_t weight;
    unsigned __int128 weight_squares;
};

/* An instruction; or a whole function, of which only `location.function` and `amount` tell. */
struct sky_site {
    struct sky_location location;
    struct sky_amount amount;
    uint64_t taken;        /* times that it branched */
    uint64_t address;      /* where it ran, in */
    uint32_t space;        /* the first space that ran it */
    uint8_t size;          /* of `bytes`; 0 for a sample whose code the trace lacks */
    uint8_t branch, flags; /* as in struct sky_insn */
    uint8_t bytes[SKY_MAX_INSN_SIZE];
};

struct sky_profile {
    /* By function (sky_function_compare), then link address. Changed code has a site per form. */
    SKY_VEC(struct sky_site) sites;
    struct sky_amount total;
    bool sampled; /* the selection has samples and no instructions */
};

enum sky_grain {
    SKY_GRAIN_FUNCTION,
    SKY_GRAIN_INSTRUCTION
};

/* Counts what the query selects, in parallel. Free the profile even after a failure. */
int sky_profile_count(const struct sky_query *query, enum sky_grain grain,
                      struct sky_profile *profile);
void sky_profile_free(struct sky_profile *profile);

static inline void sky_amount_add(struct sky_amount *sum, const struct sky_amount *amount)
{
    sum->count += amount->count;
    sum->weight += amount->weight;
    sum->weight_squares += amount->weight_squares;
}
