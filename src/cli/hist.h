/* Printing a histogram, for `hist` and `merge`. */
#pragma once

#include "analysis/hist/hist.h"
#include "cli/cli.h"

extern const struct cli_option cli_hist_print_options[]; /* --json, --top */

/* Prints as those options say; as JSON also if `json` is set. */
void cli_hist_print(struct sky_hist *hist, bool json, struct sky_out *out);
/* Adds `part`, which was read from `path`, to `sum` and frees it; or exits. */
void cli_hist_add(struct sky_hist *sum, struct sky_hist *part, const char *path);
