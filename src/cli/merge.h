/*
 * Sharded analyses. When query->filter.shards is set, a command or exporter analyses only its
 * shard and writes a part in place of its result: cli_write_part_header(), then a payload of its
 * own design. `merge` checks that it has each shard of one job once, restores the options that the
 * shards were run with (except -o), and calls the merger registered under the header's name, which
 * must write exactly what the unsharded run would have.
 */
#pragma once

#include "cli/input.h"

struct cli_part {
    const char *path;
    const uint8_t *payload; /* untrusted, and not aligned */
    size_t size;
    struct sky_mapped file; /* the whole of it */
};

struct cli_merger {
    CLI_ENTRY; /* only the name is used */
    /* `parts` are in shard order. Returns 0 or a sky_error. */
    int (*merge)(const struct cli_part *parts, size_t count, struct sky_out *out);
};

extern struct cli_entry *cli_mergers;

void cli_write_part_header(struct sky_out *out, const struct sky_query *query, const char *merger);
/* For a merger that needs the trace itself: opens it with the job's filters, unsharded. */
void cli_open_merged(struct sky_query *query);
