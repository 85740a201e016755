/* Boots a Linux kernel in QEMU, and traces one command in it. */
#pragma once

#include "sources/qemu/emulation.h"

struct sky_words {
    const char *const *items;
    size_t count;
};

struct sky_boot {
    const char *image;
    char *const *command;
    struct sky_words files, modules, qemu_arguments;
    const char *root, *qemu, *kernel_arguments, *console; /* each may be NULL */
    uint64_t cpus, memory_mib;                            /* memory may be 0, for enough */
    bool trace_boot;
    /* Set `output`, and optionally `symbols` and `timeout`. It also holds the results. */
    struct sky_emulation emulation;
    char last_words[256]; /* the console's panic message, or else its last line */
};

/*
 * Returns 0 or a sky_error. The command's output goes to ours. If the command cannot be run,
 * `emulation.exec_error` says why.
 */
int sky_boot_kernel(struct sky_boot *boot);
