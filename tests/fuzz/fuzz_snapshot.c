/* The input is the files of a CoreSight snapshot, one after the other with a line of dashes
 * between. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fuzz.h"
#include "sources/hardware/import.h"

static const char separator[] = "\n----\n";
static const char *const names[] = {"snapshot.ini", "trace.ini", "cpu_0.ini", "cpu_1.ini",
                                    "etm_0.ini",    "etm_1.ini", "code.bin",  "trace.bin"};
static char folder[] = "/tmp/fuzz_snapshot.XXXXXX";

static const char *path_of(const char *name)
{
    static char path[sizeof folder + 16];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

static void remove_folder(void)
{
    for (size_t i = 0; i < SKY_COUNT_OF(names); i++)
        unlink(path_of(names[i]));
    rmdir(folder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static bool has_folder;
    if (!has_folder && (!mkdtemp(folder) || atexit(remove_folder) != 0))
        abort();
    has_folder = true;
    for (size_t i = 0; i < SKY_COUNT_OF(names); i++) {
        const uint8_t *end = size ? memmem(data, size, separator, strlen(separator)) : NULL;
        size_t length = end ? (size_t)(end - data) : size;
        unlink(path_of(names[i])); /* truncating would make some file systems flush */
        FILE *file = fopen(path_of(names[i]), "w");
        if (!file || fwrite(data, 1, length, file) != length || fclose(file) != 0)
            abort();
        length += end ? strlen(separator) : 0;
        data += length;
        size -= length;
    }
    sky_import_snapshot(folder, "/dev/null");
    return 0;
}
