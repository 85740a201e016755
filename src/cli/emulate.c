#include <sys/wait.h>

#include "base/spawn.h"
#include "cli/cli.h"
#include "cli/crash.h"
#include "sources/qemu/emulation.h"

static struct {
    const char *output, *symbols;
    cli_list files;
    uint64_t timeout;
} opt = {.output = "trace.sky"};

static const struct cli_option options[] = {
    CLI_OUTPUT(&opt.output, "Write the trace here (default trace.sky)"),
    CLI_TEXT("symbols", 0, &opt.symbols, "FILE",
             "Name a machine's kernel code from this System.map or copy of /proc/kallsyms"),
    CLI_LIST("elf", 0, &opt.files, "FILE",
             "Name a machine's user code from this program or library; may be repeated"),
    CLI_DURATION("timeout", 0, &opt.timeout, "TIME",
                 "End QEMU after this long, and keep the trace"),
    CLI_END,
};

static int run(int argc, char **argv)
{
    (void)argc;
    struct sky_emulation emulation = {.output = opt.output,
                                      .argv = argv,
                                      .files = opt.files.items,
                                      .file_count = opt.files.count,
                                      .symbols = opt.symbols,
                                      .timeout = opt.timeout};
    int result = sky_emulate(&emulation);
    if (emulation.exec_error)
        cli_exit(sky_exec_failure_status(emulation.exec_error), "%s", sky_error_message());
    cli_check(result);
    cli_note("wrote %s (%s)", opt.output, sky_human_size(emulation.size).text);
    if (WIFSIGNALED(emulation.status))
        cli_report_crash(opt.output);
    return emulation.timed_out ? SKY_STATUS_TIMED_OUT : sky_shell_status(emulation.status);
}

static struct cli_command command = {
    .name = "emulate",
    .summary = "Trace a program or a whole machine under QEMU",
    .usage = "[OPTION...] -- QEMU [ARGUMENT...]",
    .description =
        "Runs the QEMU command with the tracing plugin, and exits as QEMU did. Programs may be for "
        "x86-64, aarch64, sparc64, ppc64le or riscv64; machines x86-64 or aarch64 with Linux, or "
        "sparc64 with its firmware. A machine's virtual CPUs take turns.",
    .example = "skytrace emulate -- qemu-aarch64 -L /usr/aarch64-linux-gnu ./hello\n"
               "skytrace emulate --timeout 5 -- qemu-system-sparc64 -nographic -nic none",
    .options = options,
    .min_arguments = 1,
    .max_arguments = CLI_ANY_NUMBER,
    .runs_program = true,
    .run = run,
};
CLI_REGISTER(cli_commands, command)
