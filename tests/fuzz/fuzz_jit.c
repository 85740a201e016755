#include "fuzz.h"

#include <stdlib.h>

#include "symbols/jit.h"

/* Each input is read as both kinds of file, and again from where that stopped. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = fuzz_file(data, size);
    struct sky_jit_reader reader = {0};
    struct sky_space space = {.process = SKY_NONE, .parent = SKY_NONE};
    if (sky_writer_create("/dev/null", &reader.writer) < 0 ||
        sky_writer_add_space(reader.writer, &space) < 0)
        abort();
    for (int pass = 0; pass < 2; pass++) {
        sky_jit_read_map(&reader, path);
        sky_jit_read_dump(&reader, path);
    }
    sky_writer_abort(reader.writer);
    return 0;
}
