/* A shard's call tree as bytes, and the sum of such parts. */
#pragma once

#include "analysis/calls/tree.h"

/* Returns 0 or SKY_ERR_NOMEM. */
int sky_call_part_write(struct sky_out *out, const struct sky_call_tree *tree);

struct sky_call_sum {
    struct sky_call_tree tree;
    struct sky_intern functions; /* their records; the ids are the tree's routines */
};

/* These return 0 or a sky_error. Free the sum even after a failure. */
int sky_call_sum_init(struct sky_call_sum *sum);
/* The bytes are not trusted: SKY_ERR_DAMAGED if they are not a part. */
int sky_call_sum_add(struct sky_call_sum *sum, const uint8_t *bytes, size_t size);
void sky_call_sum_free(struct sky_call_sum *sum);
