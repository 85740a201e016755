/* What /proc says about another process or thread. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "base/vec.h"

struct sky_proc_path {
    char text[64];
};

/* /proc/PID/NAME */
struct sky_proc_path sky_proc_path(pid_t pid, const char *name);

/* Reads /proc/PID/NAME into `text`, with a closing NUL. Returns the size, 0 if the task is gone. */
size_t sky_proc_read(pid_t pid, const char *name, char *text, size_t capacity);

typedef SKY_VEC(pid_t) sky_tids;

/* Appends the ids of its threads; or, for pid 0, of all processes. Returns 0 or a sky_error. */
int sky_proc_threads(pid_t pid, sky_tids *tids);

/* The last number on a line of its status file, such as "Tgid:" or "NSpid:"; 0 if it is gone. */
long sky_proc_status(pid_t pid, const char *field);

/* Whether its descriptor is open on the same file as ours. */
bool sky_proc_same_file(pid_t pid, int its_fd, int our_fd);

struct sky_proc_mapping {
    uint64_t start, end, offset, inode;
    int protection;
    bool shared;
    const char *path; /* "" for anonymous memory; lasts for the call */
};

/* Calls `visit` for each mapping until it returns nonzero. Returns that, 0, or a sky_error. */
int sky_proc_mappings(pid_t pid,
                      int (*visit)(void *context, const struct sky_proc_mapping *mapping),
                      void *context);
