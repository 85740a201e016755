/* What the parts of the framework share. */
#pragma once

#include "cli/cli.h"

#define CLI_PURPOSE "Records every instruction that a program runs, and answers questions about it."

#define CLI_EACH_PUBLIC_COMMAND(command)                                                           \
    for (const struct cli_command *(command) = (void *)cli_commands; (command);                    \
         (command) = (void *)(command)->next)                                                      \
        if (!(command)->hidden)

/* The running command, or NULL. */
extern const struct cli_command *cli_current;

/* A command's own options and --help; then, if asked, those of its formats. */
cli_option_list cli_command_options(const struct cli_command *command, bool with_formats);
/* Stores the options of a command line, and returns the index of the first other argument. */
int cli_parse_command(const struct cli_command *command, int argc, char **argv);

void cli_write_overview(struct sky_out *out);
void cli_write_help(struct sky_out *out, const struct cli_command *command);
