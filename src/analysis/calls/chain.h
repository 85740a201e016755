/* The call chain at one point of a thread, with inlined functions and source lines. */
#pragma once

#include "stack/walk.h"

struct sky_chain_link {
    /* Where it is: the instruction for the innermost frame and for one that was interrupted or has
     * made a tail call, else the return address. 0 for a signal's or interrupt's boundary. */
    uint64_t address;
    struct sky_location location; /* of the instruction that runs or waits */
    const struct sky_function *function;
    uint64_t entered; /* the position of its first instruction, or SKY_UNKNOWN */
    bool tail_called; /* it has jumped to the next inner frame, and will not run again */
};

struct sky_chain {
    SKY_VEC(struct sky_chain_link) links; /* innermost first */
    uint32_t thread;
    uint64_t position; /* of the instruction, or the sample's number */
    bool sampled;
    bool unsure;    /* outer frames may be missing */
    bool shortened; /* they are, because of `last_chunks`; and positions mean nothing */
};

/* These return 0 or a sky_error. Free `chain->links` in both cases. */
/* At an instruction or sample of a thread; SKY_END for the last, or the one that faulted. */
int sky_chain_at(struct sky_chain *chain, const struct sky_query *query, uint32_t thread,
                 uint64_t position);
/* At the end, in bounded time: see struct sky_stack_walk. */
int sky_chain_at_end(struct sky_chain *chain, const struct sky_query *query, uint32_t thread,
                     uint32_t last_chunks);
/* At the start of call number `call` (from 1) of the query's function, in its threads. */
int sky_chain_at_call(struct sky_chain *chain, const struct sky_query *query, uint64_t call);

/* The callers as a call-chain event has them, innermost first. Returns how many were written. */
size_t sky_chain_return_addresses(const struct sky_chain *chain, uint64_t *addresses,
                                  size_t capacity);

/* One line for each frame. Past `limit` frames (0: no limit), the middle ones are only counted. */
void sky_chain_print(struct sky_out *out, const struct sky_chain *chain,
                     const struct sky_query *query, size_t limit);
void sky_chain_print_json(struct sky_out *out, const struct sky_chain *chain,
                          const struct sky_query *query);
