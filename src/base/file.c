#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static _Atomic(char *) unpublished[16];

static void file_swap_unpublished(char *old, char *replacement)
{
    for (size_t i = 0; i < SKY_COUNT_OF(unpublished); i++) {
        char *expected = old;
        if (atomic_compare_exchange_strong(&unpublished[i], &expected, replacement))
            return;
    }
}

void sky_file_remove_unpublished(void)
{
    for (size_t i = 0; i < SKY_COUNT_OF(unpublished); i++) {
        char *path = unpublished[i];
        if (path)
            unlink(path);
    }
}

static void file_forget_temporary(struct sky_file *file)
{
    file_swap_unpublished(file->temporary, NULL);
    free(file->temporary);
    file->temporary = NULL;
}

static int file_open_temporary(struct sky_file *file, mode_t mode)
{
    int folder = (int)(basename(file->path) - file->path);
    uint64_t seed = sky_now() ^ (uint64_t)getpid() << 40;
    char *name;
    if (asprintf(&name, "%.*s.skytrace-%016llx", folder, file->path,
                 (unsigned long long)sky_random(&seed)) < 0)
        return -1;
    file->temporary = name;
    file_swap_unpublished(NULL, name);
    return open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

static int file_open(struct sky_file *file, const char *path, mode_t mode)
{
    struct stat status;
    bool standard = strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
    bool exists = !standard && stat(path, &status) == 0;
    bool in_place = exists && (!S_ISREG(status.st_mode) || strcmp(path, "/dev/stderr") == 0 ||
                               strncmp(path, "/dev/fd/", 8) == 0);
    if (exists && !in_place)
        file->path = realpath(path, NULL);
    else
        file->path = strdup(standard ? "standard output" : path);
    if (!file->path)
        return -1;
    if (standard)
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    if (in_place)
        return open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (exists && access(path, W_OK) < 0)
        return -1;
    return file_open_temporary(file, mode);
}

int sky_file_create(struct sky_file *file, const char *path, mode_t mode)
{
    *file = (struct sky_file){.fd = -1};
    if (!*path)
        return sky_fail(SKY_ERR_USAGE, "the output's name is empty");
    file->fd = file_open(file, path, mode);
    if (file->fd >= 0)
        return 0;
    int result = sky_fail_errno("cannot write %s", path);
    sky_file_discard(file);
    return result;
}

int sky_file_publish(struct sky_file *file)
{
    if (file->temporary && rename(file->temporary, file->path) < 0)
        return sky_fail_errno("cannot write %s", file->path);
    file_forget_temporary(file);
    return 0;
}

int sky_file_commit(struct sky_file *file)
{
    /* Network file systems report write errors at close. */
    int result = close(file->fd) < 0 ? sky_fail_errno("cannot write %s", file->path)
                                     : sky_file_publish(file);
    file->fd = -1;
    sky_file_discard(file);
    return result;
}

void sky_file_discard(struct sky_file *file)
{
    if (file->path && file->fd >= 0)
        close(file->fd);
    if (file->temporary)
        unlink(file->temporary);
    file_forget_temporary(file);
    free(file->path);
    *file = (struct sky_file){.fd = -1};
}

int sky_write_all(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));
        if (written < 0)
            return -1;
        done += written;
    }
    return 0;
}

int sky_file_open_regular(const char *path, size_t *size)
{
    /* Paths also come from traces: look before opening, since opening a device can act on it. */
    struct stat status;
    if (stat(path, &status) < 0)
        return sky_fail_errno("cannot open %s", path);
    if (!S_ISREG(status.st_mode))
        return sky_fail(SKY_ERR_FORMAT, "%s is %s", path,
                        S_ISDIR(status.st_mode) ? "a directory" : "not a regular file");
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return sky_fail_errno("cannot open %s", path);
    *size = status.st_size;
    return fd;
}

int sky_file_map(struct sky_mapped *mapped, const char *path)
{
    *mapped = (struct sky_mapped){0};
    size_t size = 0;
    int fd = sky_file_open_regular(path, &size);
    SKY_TRY(fd);
    const void *bytes = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : "";
    int result = bytes == MAP_FAILED ? sky_fail_errno("cannot read %s", path) : 0;
    close(fd);
    if (result == 0)
        *mapped = (struct sky_mapped){bytes, size};
    return result;
}

void sky_file_unmap(struct sky_mapped *mapped)
{
    if (mapped->size)
        munmap((void *)mapped->bytes, mapped->size);
    *mapped = (struct sky_mapped){0};
}
