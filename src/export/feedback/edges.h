/*
 * An exact edge profile of the kind that optimisers build from branch records: how often each
 * stretch of code ran and each branch was taken, by module and link address.
 */
#pragma once

#include "base/intern.h"
#include "query/query.h"

enum sky_edge_kind {
    SKY_EDGE_RANGE,  /* the instructions from `from` to the one at `to` ran in a row */
    SKY_EDGE_BRANCH, /* a jump or call at `from` led to `to` */
    SKY_EDGE_RETURN,
};

struct sky_edge {
    uint64_t kind;
    uint32_t from_module, to_module; /* or SKY_NONE */
    uint64_t from, to;
    uint64_t fell_to; /* of a range that went on without a taken branch: where; else 0 */
    /* The fields above tell edges apart. */
    uint64_t count;
    uint64_t instructions; /* of a range: in all its runs */
};

/* A zeroed one is empty. */
struct sky_edges {
    SKY_VEC(struct sky_edge) list;
    struct sky_intern index;
};

int sky_edges_collect(struct sky_edges *edges, const struct sky_query *query);
/* Shards: a part holds the edges as they are, and adding the parts gives the whole. */
void sky_edges_write_part(const struct sky_edges *edges, struct sky_out *out);
int sky_edges_add_part(struct sky_edges *edges, const uint8_t *part, size_t size);
void sky_edges_free(struct sky_edges *edges);

/*
 * Keeps one module's edges, in order of kind and address, and returns that module. The other end
 * of a branch into or out of it becomes address 0. `name` is a path or a file name; NULL means the
 * program in which most instructions ran. No edges can be added afterwards.
 */
int sky_edges_choose(struct sky_edges *edges, const struct sky_trace *trace, const char *name);
