/* The files behind a trace's modules: debug information and source. Private to src/symbols. */
#pragma once

#include <pthread.h>

#include "base/intern.h"
#include "symbols/dwarf/module.h"
#include "symbols/elf_file.h"

struct debug_module {
    bool opened, dwarf_opened, symbols_opened;
    struct sky_elf *elf;
    struct sky_dwarf *dwarf;
    struct sky_elf *symbols;
    const char *problem;
};

struct source_file {
    struct sky_mapped text;
    SKY_VEC(size_t) line_starts;
};

/* Zero it, then set the trace and initialise the lock. */
struct sky_debug {
    pthread_mutex_t lock;
    struct sky_trace *trace;
    const struct sky_dwarf_module *library;
    const char *search_path;
    SKY_VEC(struct debug_module) modules;
    struct sky_intern symbols; /* mangled */
    SKY_VEC(const char *) names;
    struct sky_intern paths;
    SKY_VEC(struct source_file) sources; /* by the path's id */
    struct sky_arena strings;
};

struct sky_debug *sky_symbols_debug(struct sky_symbols *symbols);
void sky_debug_free(struct sky_debug *debug);

/* The symbol of a function that was stripped when traced, if a debug file has it now; or NULL. */
const char *sky_debug_symbol(struct sky_debug *debug, uint32_t module, uint64_t start);
