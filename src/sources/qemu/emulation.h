/* Runs a QEMU command with the plugin, and writes the trace. */
#pragma once

#include "base/error.h"

enum {
    SKY_STATUS_TIMED_OUT = 124 /* as timeout(1) exits */
};

struct sky_emulation {
    const char *output;
    char *const *argv;
    /* For a whole machine: the guest's programs and libraries, and its kernel's System.map. */
    const char *const *files;
    size_t file_count;
    const char *symbols;
    /* The guest runs our init, which speaks through the port; it may also say when to start. */
    bool has_port, starts_later;
    uint64_t timeout; /* nanoseconds, or 0 */

    /* Results. */
    int exec_error; /* the errno if QEMU could not be run */
    int status;     /* as wait(2) gives it: QEMU's, or else that of the guest's command */
    bool guest_finished, timed_out;
    uint64_t size;
};

/*
 * Returns 0 or a sky_error, once QEMU and all that it started have ended. Until then the calling
 * process adopts orphans, and passes on to QEMU the signals that would end it.
 */
int sky_emulate(struct sky_emulation *emulation);
