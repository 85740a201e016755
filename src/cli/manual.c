#include <limits.h>
#include <stdio.h>

#include "cli/framework/manual.h"

static void open_in(struct sky_out *out, const char *folder, const char *command,
                    const char *extension)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/skytrace%s%s.%s", folder, *command ? "-" : "", command,
             extension);
    cli_check(sky_out_open(out, path, SKY_MODE_SHARED));
}

static int run(int argc, char **argv)
{
    (void)argc;
    struct sky_out out;
    CLI_EACH_PUBLIC_COMMAND(command) {
        open_in(&out, argv[0], command->name, "1");
        cli_write_manual(&out, command);
        cli_check(sky_out_close(&out));
    }
    open_in(&out, argv[0], "", "bash");
    cli_write_bash_completion(&out);
    cli_check(sky_out_close(&out));
    open_in(&out, argv[0], "", "zsh");
    cli_write_zsh_completion(&out);
    cli_check(sky_out_close(&out));
    open_in(&out, argv[0], "", "1");
    cli_write_manual(&out, NULL);
    return cli_check(sky_out_close(&out));
}

static struct cli_command manual = {
    .name = "manual",
    .summary = "Write the manual pages and completion scripts",
    .usage = "DIR",
    .example = "skytrace manual build/manual",
    .min_arguments = 1,
    .max_arguments = 1,
    .hidden = true,
    .run = run,
};
CLI_REGISTER(cli_commands, manual)
