/* What the files behind elf_file.h share. */
#pragma once

#include <gelf.h>

#include "base/map.h"
#include "base/out.h"
#include "base/vec.h"
#include "symbols/elf_file.h"

struct elf_symbol {
    uint64_t start;
    uint32_t size; /* 0 for a label */
    uint32_t index;
};

struct elf_section {
    uint64_t start, end;
    uint32_t stub_size; /* of a linkage table's entries; else 0 */
};

struct elf_symbol_table {
    Elf_Data *symbols, *strings;
};

struct sky_elf {
    Elf *handle;
    void *image;
    GElf_Ehdr header;
    struct sky_module module;
    SKY_VEC(struct sky_load) loads;
    uint64_t unwind_index; /* the link address of .eh_frame_hdr, or 0 */
    SKY_VEC(struct elf_section) text;

    /* The rest is read on first use. */
    bool has_functions, has_slots;
    struct sky_elf *debug;
    struct elf_symbol_table table, dynamic;
    SKY_VEC(struct elf_symbol) functions; /* by start; aliases are neighbours */
    SKY_VEC(GElf_Rela) relocations;       /* those that a linkage table may use */
    struct sky_map slots;                 /* their indices, by the address that they fill */
    struct sky_out name;
};

/* The first symbol table of this type; zeroed if there is none. */
struct elf_symbol_table sky_elf_symbol_table(Elf *handle, uint32_t type);
/* Never NULL. */
const char *sky_elf_symbol_name(const struct elf_symbol_table *table, const GElf_Sym *symbol);

/* Finds the relocation that the stub at `address` jumps by. Returns 1, 0 if none, or an error. */
int sky_elf_stub_relocation(struct sky_elf *elf, uint64_t address, size_t size,
                            GElf_Rela *relocation);

/* Narrows [*start, *end) to the unwind table's function at `address`, or the gap between two. */
void sky_elf_unwind_bounds(const struct sky_elf *elf, uint64_t address, uint64_t *start,
                           uint64_t *end);
