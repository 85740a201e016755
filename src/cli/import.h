/*
 * The formats of `import`. Each is one file in import/ that holds its options, calls into
 * src/sources, and ends with CLI_REGISTER(cli_importers, importer).
 */
#pragma once

#include "cli/cli.h"

struct cli_importer {
    CLI_ENTRY;
    /* Writes the trace `output`. Returns 0 or a sky_error. */
    int (*convert)(const char *input, const char *output);
};

extern struct cli_entry *cli_importers;

/* Says that the trace has been written, and why it is incomplete if it is. */
void cli_note_imported(const char *output);
