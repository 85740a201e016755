/* The interface of the module dwarf.so. One thread at a time may use it. */
#pragma once

#include "symbols/symbols.h"

struct sky_dwarf;

struct sky_dwarf_module {
    /*
     * Looks for a module's debug information by its build id. `elf_path` is its own file, if that
     * is known to match, or NULL. `search_path` is as libdwfl takes it, or NULL for the usual one.
     * Returns NULL only for lack of memory.
     */
    struct sky_dwarf *(*open)(const struct sky_module *module, const char *elf_path,
                              const char *search_path);
    void (*close)(struct sky_dwarf *dwarf);
    /* The file that has the most symbols, or NULL. */
    const char *(*file)(struct sky_dwarf *dwarf);
    bool (*has_lines)(struct sky_dwarf *dwarf);
    /* As sky_symbols_line() and sky_symbols_frames(), but with no demangled names. */
    bool (*line)(struct sky_dwarf *dwarf, uint64_t address, struct sky_source *source);
    size_t (*frames)(struct sky_dwarf *dwarf, uint64_t address, struct sky_source *frames,
                     size_t capacity);
};

SKY_EXPORT extern const struct sky_dwarf_module sky_dwarf_module;
