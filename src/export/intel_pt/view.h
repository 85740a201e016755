/*
 * The code that perf will find at each address, given the records so far. perf reads user code
 * from files only and ignores pokes to it, so code that differs from its file is mapped over it
 * from the code file. Kernel code does travel in pokes.
 */
#pragma once

#include "base/overlay.h"
#include "export/intel_pt/code_file.h"
#include "export/intel_pt/records.h"
#include "format/reader.h"

/* Zero it, then set the first two fields and the code file's path. */
struct view {
    struct sky_trace *trace;
    struct records *records;
    struct code_file code_file;
    uint64_t epoch; /* grows whenever code that was in view may have left it */

    SKY_VEC(struct sky_overlay) processes;
    struct sky_overlay kernel_symbols, kernel;
    struct sky_arena kernel_bytes;
    SKY_VEC(struct view_module) modules;
};

/* Instructions that are about to run. */
struct view_code {
    uint32_t process, space, generation;
    struct records_task task;
    uint64_t address;
    const uint8_t *bytes;
    size_t size;
};

bool view_shows(const struct view *view, const struct view_code *code);
/* Writes the records that make perf see `code`. */
int view_reveal(struct view *view, const struct view_code *code);
/* After a text poke, which some readers apply and some do not, these bytes cannot be relied on. */
int view_forget(struct view *view, uint32_t process, uint64_t address, uint64_t size);
/* After an exec, none can. */
void view_clear(struct view *view, uint32_t process);
void view_free(struct view *view);
