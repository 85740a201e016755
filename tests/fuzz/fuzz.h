/* What fuzz targets share. */
#pragma once

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The path of a file that holds `data` until the next call. */
const char *fuzz_file(const uint8_t *data, size_t size);
/* A path for the target to write, which is removed at exit. */
const char *fuzz_output(void);
