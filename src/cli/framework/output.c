#include <sys/stat.h>

#include "cli/cli.h"

void cli_protect_inputs(const char *output, char *const inputs[])
{
    struct stat written, read;
    if (!output || stat(output, &written) < 0 || !S_ISREG(written.st_mode))
        return;
    for (; *inputs; inputs++)
        if (stat(*inputs, &read) == 0 && read.st_dev == written.st_dev &&
            read.st_ino == written.st_ino)
            cli_usage_error("the output would replace the input %s", *inputs);
}

void cli_create(struct sky_out *out, const char *path, mode_t mode, char *const inputs[])
{
    cli_protect_inputs(path, inputs);
    cli_check(sky_out_open(out, path, mode));
}
