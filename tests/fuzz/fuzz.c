#include "fuzz.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

const char *fuzz_file(const uint8_t *data, size_t size)
{
    static char path[32];
    static int fd = -1;
    if (fd < 0) {
        fd = memfd_create("fuzz", MFD_CLOEXEC);
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    }
    if (ftruncate(fd, 0) < 0 || pwrite(fd, data, size, 0) != (ssize_t)size)
        abort();
    return path;
}

static char output_path[] = P_tmpdir "/skytrace-fuzz-XXXXXX";

static void remove_output(void)
{
    unlink(output_path);
}

const char *fuzz_output(void)
{
    static bool created;
    if (!created) {
        int fd = mkstemp(output_path);
        if (fd < 0 || close(fd) < 0 || atexit(remove_output))
            abort();
        created = true;
    }
    return output_path;
}
