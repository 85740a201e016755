#include "cli/framework/command.h"

enum {
    LINE_WIDTH = 80,
    COMMAND_COLUMN = 12,
    OPTION_COLUMN = 26
};

/* Continues a line that is `column` wide with `text`, wrapped and aligned at `indent`. */
static void help_wrap(struct sky_out *out, const char *text, size_t column, size_t indent)
{
    if (column && column + 2 > indent) {
        sky_out_char(out, '\n');
        column = 0;
    }
    while (*text) {
        size_t length = strcspn(text, " \n");
        if (column > indent && column + 1 + length > LINE_WIDTH) {
            sky_out_char(out, '\n');
            column = 0;
        }
        size_t gap = column > indent ? 1 : indent - column;
        sky_out_repeat(out, ' ', gap);
        sky_out_bytes(out, text, length);
        column += gap + length;
        text += length;
        if (*text == '\n') {
            sky_out_text(out, "\n\n");
            column = 0;
        }
        text += strspn(text, " \n");
    }
    sky_out_char(out, '\n');
}

static void help_entry(struct sky_out *out, const struct cli_entry *entry, size_t column)
{
    sky_out_printf(out, "  %s", entry->name);
    help_wrap(out, entry->summary, 2 + strlen(entry->name), column);
}

/* Prints the list and frees it. */
static void help_options(struct sky_out *out, cli_option_list options)
{
    SKY_VEC_EACH(item, &options) {
        const struct cli_option *option = *item;
        if (option->letter)
            sky_out_printf(out, "  -%c, --%s", option->letter, option->name);
        else
            sky_out_printf(out, "      --%s", option->name);
        size_t column = 8 + strlen(option->name);
        if (option->argument) {
            sky_out_printf(out, " %s", option->argument);
            column += 1 + strlen(option->argument);
        }
        help_wrap(out, option->help, column, OPTION_COLUMN);
    }
    SKY_VEC_FREE(&options);
}

void cli_write_help(struct sky_out *out, const struct cli_command *command)
{
    sky_out_printf(out, "Usage: skytrace %s %s\n\n%s.\n\n", command->name, command->usage,
                   command->summary);
    if (command->description) {
        help_wrap(out, command->description, 0, 0);
        sky_out_char(out, '\n');
    }
    sky_out_text(out, "Options:\n");
    help_options(out, cli_command_options(command, false));
    if (command->formats) {
        sky_out_text(out, "\nFormats:\n");
        for (const struct cli_entry *format = *command->formats; format; format = format->next) {
            cli_option_list options = {0};
            cli_flatten_options(&options, format->options);
            help_entry(out, format, OPTION_COLUMN);
            help_options(out, options);
        }
    }
    sky_out_printf(out, "\nExample%s:\n", strchr(command->example, '\n') ? "s" : "");
    for (const char *line = command->example; *line; line += *line == '\n') {
        int length = (int)strcspn(line, "\n");
        sky_out_printf(out, "  %.*s\n", length, line);
        line += length;
    }
}

void cli_write_overview(struct sky_out *out)
{
    sky_out_text(out, "Usage: skytrace COMMAND [OPTION...] [ARGUMENT...]\n\n" CLI_PURPOSE
                      "\n\nCommands:\n");
    CLI_EACH_PUBLIC_COMMAND(command)
        help_entry(out, &command->entry, COMMAND_COLUMN);
    sky_out_text(out, "\nExample:\n  skytrace record -- ls -l\n  skytrace hist trace.sky\n\n"
                      "'skytrace COMMAND --help' describes a command; 'skytrace --version' prints "
                      "the version.\n");
}
