/* Stands in for libFuzzer: runs each file of a folder, and a fixed series of damaged copies. */
#include "fuzz.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"

enum {
    RUNS = 2000
};

static void replay_damaged(const struct sky_mapped *seed, uint64_t *random)
{
    static const uint8_t notable[] = {0, 1, 0x7f, 0x80, 0xff, '\n', ' ', ','};
    size_t size = sky_random(random) % 4 ? seed->size : 1 + sky_random(random) % seed->size;
    /* An allocation of the exact size lets AddressSanitizer see reads past the end. */
    uint8_t *data = malloc(size);
    if (!data)
        abort();
    memcpy(data, seed->bytes, size);
    for (uint64_t edits = sky_random(random) % 4 + 1; edits; edits--) {
        uint64_t choice = sky_random(random);
        uint8_t *byte = &data[sky_random(random) % size];
        *byte = choice & 8 ? notable[choice % sizeof notable] : *byte ^ 1 << choice % 8;
    }
    LLVMFuzzerTestOneInput(data, size);
    free(data);
}

int main(int argc, char **argv)
{
    char pattern[4096];
    glob_t seeds;
    snprintf(pattern, sizeof pattern, "%s/*", argc == 2 ? argv[1] : "");
    if (argc != 2 || glob(pattern, 0, NULL, &seeds) != 0) {
        fprintf(stderr, "usage: %s FOLDER-OF-SEEDS\n", argv[0]);
        return 2;
    }
    uint64_t random = 1;
    for (size_t i = 0; i < seeds.gl_pathc; i++) {
        struct sky_mapped seed;
        if (sky_file_map(&seed, seeds.gl_pathv[i]) < 0) {
            fprintf(stderr, "%s\n", sky_error_message());
            return 1;
        }
        LLVMFuzzerTestOneInput(seed.bytes, seed.size);
        for (size_t run = 0; seed.size && run < RUNS / seeds.gl_pathc; run++)
            replay_damaged(&seed, &random);
        sky_file_unmap(&seed);
    }
    globfree(&seeds);
    return 0;
}
