/* Which threads a walk of call stacks needs, and which part of each is selected. */
#pragma once

#include "base/vec.h"
#include "format/bytes.h"
#include "query/query.h"

struct sky_thread_plan {
    uint32_t thread, process;
    uint64_t from, to;   /* the selected part; none if they are equal */
    uint64_t start_time; /* neither it nor a later thread switches stacks before this */
    uint32_t skipped_chunks;
    struct sky_bytes checkpoint; /* the state after them; empty if it is unknown */
    bool needed;
    bool forks;           /* its chain is needed for a child */
    bool switches_stacks; /* so it may resume what another thread has parked */
    bool starts_midway;
    uint64_t least_weight, greatest_weight; /* of its samples; 0 if it has none */
};

struct sky_plan {
    SKY_VEC(struct sky_thread_plan) threads; /* by process, then in order of creation */
    bool sampled;                            /* there are samples and no instructions */
    bool weighted;                           /* the samples do not all stand for the same amount */
    bool shortened;                          /* see struct sky_stack_walk */
    uint64_t stored_size;                    /* of the needed threads */
};

/* Reads events only, unless the query is sharded. Free `plan->threads` even after a failure. */
int sky_plan_make(struct sky_plan *plan, const struct sky_query *query, struct sky_cursor *cursor,
                  uint32_t last_chunks);

/* Whether this system call can create a process. */
bool sky_plan_is_fork(enum sky_arch arch, uint64_t number);
