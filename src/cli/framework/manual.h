/* Manual pages and completion scripts, written from the command tables at build time. */
#pragma once

#include "cli/framework/command.h"

/* The page of `command`, or skytrace(1) for NULL. */
void cli_write_manual(struct sky_out *out, const struct cli_command *command);
void cli_write_bash_completion(struct sky_out *out);
void cli_write_zsh_completion(struct sky_out *out);
