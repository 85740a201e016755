#include "cli/framework/manual.h"

/* Writes `text` as roff. `line_break` stands for each of its newlines. */
static void manual_text(struct sky_out *out, const char *text, const char *line_break)
{
    sky_out_text(out, "\\&");
    for (; *text; text++) {
        if (*text == '\n')
            sky_out_printf(out, "%s\\&", line_break);
        else if (*text == '-')
            sky_out_text(out, "\\-");
        else if (*text == '\'')
            sky_out_text(out, "\\(aq");
        else if (*text == '\\')
            sky_out_text(out, "\\e");
        else
            sky_out_char(out, *text);
    }
}

static void manual_prose(struct sky_out *out, const char *text)
{
    manual_text(out, text, "\n.PP\n");
    sky_out_char(out, '\n');
}

/* Prints the list and frees it. */
static void manual_options(struct sky_out *out, cli_option_list options)
{
    SKY_VEC_EACH(item, &options) {
        const struct cli_option *option = *item;
        sky_out_text(out, ".TP\n");
        if (option->letter)
            sky_out_printf(out, "\\fB\\-%c\\fR, ", option->letter);
        sky_out_text(out, "\\fB\\-\\-");
        manual_text(out, option->name, "");
        sky_out_text(out, "\\fR \\fI");
        manual_text(out, option->argument ? option->argument : "", "");
        sky_out_text(out, "\\fR\n");
        manual_prose(out, option->help);
    }
    SKY_VEC_FREE(&options);
}

static void manual_command(struct sky_out *out, const struct cli_command *command)
{
    sky_out_printf(out, ".SH NAME\nskytrace\\-%s \\- ", command->name);
    manual_prose(out, command->summary);
    sky_out_printf(out, ".SH SYNOPSIS\n.B skytrace %s\n", command->name);
    manual_prose(out, command->usage);
    sky_out_text(out, ".SH DESCRIPTION\n");
    manual_prose(out, command->description ? command->description : command->summary);
    sky_out_text(out, ".SH OPTIONS\n");
    manual_options(out, cli_command_options(command, false));
    if (command->formats) {
        sky_out_text(out, ".SH FORMATS\n");
        for (const struct cli_entry *format = *command->formats; format; format = format->next) {
            cli_option_list options = {0};
            cli_flatten_options(&options, format->options);
            sky_out_printf(out, ".SS %s\n", format->name);
            manual_prose(out, format->summary);
            manual_options(out, options);
        }
    }
    sky_out_text(out, ".SH EXAMPLES\n.EX\n");
    manual_text(out, command->example, "\n");
    sky_out_printf(out,
                   "\n.EE\n.SH SEE ALSO\n.BR skytrace (1),\nand\n.I docs/commands/%s.md\n"
                   "in share/doc/skytrace, which shows real output.\n",
                   command->name);
}

static void manual_overview(struct sky_out *out)
{
    sky_out_text(out, ".SH NAME\nskytrace \\- a processor trace in software\n"
                      ".SH SYNOPSIS\n.B skytrace\nCOMMAND [OPTION...] [ARGUMENT...]\n"
                      ".SH DESCRIPTION\n");
    manual_prose(out, CLI_PURPOSE "\nInstruction positions count from 0 within a thread. Counts "
                                  "take the suffixes k, M, G and T. In the name given to -o, %h "
                                  "stands for the host, %p for skytrace's pid and %r for the MPI "
                                  "or Slurm rank. Messages and progress go to standard error.");
    sky_out_text(out, ".SH COMMANDS\n");
    CLI_EACH_PUBLIC_COMMAND(command) {
        sky_out_printf(out, ".TP\n.BR skytrace\\-%s (1)\n", command->name);
        manual_prose(out, command->summary);
    }
    sky_out_text(out, ".SH EXIT STATUS\n");
    manual_prose(out, "0 for success, 1 for failure and 2 for wrong usage. Commands that run a "
                      "program exit as it did; with 125 for their own failure; and with 126 or 127 "
                      "as a shell does when the program cannot be run.");
}

void cli_write_manual(struct sky_out *out, const struct cli_command *command)
{
    sky_out_printf(out, ".TH skytrace%s%s 1 \"\" \"skytrace " SKYTRACE_VERSION "\"\n",
                   command ? "\\-" : "", command ? command->name : "");
    if (command)
        manual_command(out, command);
    else
        manual_overview(out);
}
