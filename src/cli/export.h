/*
 * The formats of `export`. Each is one file in export/ that holds its options, calls into
 * src/export, and ends with CLI_REGISTER(cli_exporters, exporter).
 */
#pragma once

#include "cli/input.h"

struct cli_exporter {
    CLI_ENTRY;
    bool holds_code; /* the output is created for its owner only, like a trace */
    bool shards;     /* it honours filter.shards, and has a merger of its name: see cli/merge.h */
    /* Returns 0 or a sky_error. The dispatcher opens and closes `out`. */
    int (*write)(const struct sky_query *query, struct sky_out *out);
};

extern struct cli_entry *cli_exporters;
