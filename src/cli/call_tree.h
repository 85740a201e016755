/* What the commands and formats that are made from the call tree share, sharding above all. */
#pragma once

#include "analysis/calls/outline.h"
#include "cli/merge.h"

/* Writes the result. `query` is NULL in a merge. Returns 0 or a sky_error. */
typedef int cli_tree_writer(const struct sky_call_tree *tree, const struct sky_query *query,
                            struct sky_out *out);

/* Builds the tree and writes its result; or for a shard, a part for the merger of that name. */
int cli_write_call_tree(const struct sky_query *query, const char *merger, cli_tree_writer *write,
                        struct sky_out *out);
int cli_merge_call_trees(const struct cli_part *parts, size_t count, cli_tree_writer *write,
                         struct sky_out *out);

/* --max-stacks, and the outline that it asks for. Says what is left out. */
extern const struct cli_option cli_stack_limit_options[];
void cli_outline_stacks(struct sky_outline *outline, const struct sky_call_tree *tree);
