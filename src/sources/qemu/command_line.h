/* Adds the plugin to a QEMU command line. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"

/* A zeroed one is empty. `words` ends with NULL. */
struct qemu_command_line {
    SKY_VEC(char *) words;
    struct sky_arena storage;
};

/* `channel` is the descriptor, in this process, of the shared memory. Returns 0 or a sky_error. */
int qemu_command_line_build(struct qemu_command_line *line, char *const argv[], int channel);
void qemu_command_line_free(struct qemu_command_line *line);
