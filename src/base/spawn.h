/* Starting other programs. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct sky_spawn_options {
    /* Descriptors that the child keeps, although they are close-on-exec here. */
    const int *keep;
    size_t keep_count;
    /* Descriptors for the child's standard streams; 0 inherits ours. */
    int input, output, errors;
};

/*
 * Starts argv[0], searching PATH. `options` may be NULL. Returns the pid, or SKY_ERR_SYSTEM with
 * errno telling why the program could not be run.
 */
pid_t sky_spawn(char *const argv[], const struct sky_spawn_options *options);
/* Waits for `pid` to end. Returns its wait status, or SKY_ERR_SYSTEM. */
int sky_wait(pid_t pid);
/* What a shell's $? would be after this wait status. */
int sky_shell_status(int wait_status);
/* What a shell's $? would be after exec failed with this errno: 127 or 126. */
int sky_exec_failure_status(int error);
