/* Files: atomic replacement, and whole-file input. All return 0 or a sky_error. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

enum {
    SKY_MODE_PRIVATE = 0600, /* for anything that holds a program's code or arguments */
    SKY_MODE_SHARED = 0666,
};

/*
 * A file that replaces `path` only once published, so that a failure leaves the old one alone.
 * "-" is standard output; devices and pipes are written in place; symbolic links are followed.
 */
struct sky_file {
    int fd;
    char *path;
    char *temporary; /* NULL once published, or when written in place */
};

int sky_file_create(struct sky_file *file, const char *path, mode_t mode);
/* Moves the file to its path and keeps it open. */
int sky_file_publish(struct sky_file *file);
/* Publishes and closes. The file is released even on failure. */
int sky_file_commit(struct sky_file *file);
/* Closes, and removes the file unless it was published. Accepts a zeroed or released file. */
void sky_file_discard(struct sky_file *file);
/* Removes every unpublished file. For the handler of a fatal signal. */
void sky_file_remove_unpublished(void);

/* Writes all of `bytes`. Returns 0, or -1 with errno set. */
int sky_write_all(int fd, const void *bytes, size_t size);

/* A regular file mapped for reading. */
struct sky_mapped {
    const uint8_t *bytes;
    size_t size;
};

int sky_file_map(struct sky_mapped *mapped, const char *path);
void sky_file_unmap(struct sky_mapped *mapped);
/* Opens a regular file for reading, without blocking on a pipe. Returns the descriptor. */
int sky_file_open_regular(const char *path, size_t *size);
