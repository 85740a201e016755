/*
 * The ELF file that goes beside a perf.data, for code that perf would find in no other: generated
 * and patched code, the vDSO, and programs that have changed since. It has a symbol for each piece.
 */
#pragma once

#include "base/intern.h"
#include "base/out.h"

struct code_file_piece {
    uint64_t offset;
    const char *name; /* borrowed; may be NULL */
};

/* A zeroed one with a path is empty. */
struct code_file {
    const char *path;
    struct sky_intern keys;                 /* each an address, then the bytes there */
    SKY_VEC(struct code_file_piece) pieces; /* by key */
    uint64_t size;
};

/* Adds code unless it is there. Gives its offset in the file, and a copy that lasts. */
int code_file_add(struct code_file *file, uint64_t address, const uint8_t *bytes, size_t size,
                  const char *name, uint64_t *offset, const uint8_t **copy);
/* Writes nothing if there is no code. */
int code_file_write(const struct code_file *file);
void code_file_free(struct code_file *file);
