/* A child that waits before its exec, so that events can be attached to it first. */
#pragma once

#include <signal.h>

#include "base/error.h"

struct sky_held_child {
    pid_t pid;
    int socket;
};

/* The program will run with `mask` as its signal mask. Returns 0 or SKY_ERR_SYSTEM. If this
 * process ends without releasing the child, the child exits. */
int sky_held_child_start(struct sky_held_child *child, char *const argv[], const sigset_t *mask);

/* Lets it exec. Returns 0, or the errno with which that failed. */
int sky_held_child_release(struct sky_held_child *child);
