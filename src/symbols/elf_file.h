/* An ELF file of any architecture, and where its functions are. One thread at a time may use it. */
#pragma once

#include "base/error.h"
#include "format/model.h"

struct sky_elf;

/* Fail with SKY_ERR_SYSTEM or SKY_ERR_FORMAT. Only the headers are read. */
int sky_elf_open(const char *path, struct sky_elf **elf);
/* Reads `fd`, which the caller may then close, and calls the module `path`. */
int sky_elf_open_fd(const char *path, int fd, struct sky_elf **elf);
/* Copies an image that is in memory, such as the vDSO's. */
int sky_elf_open_memory(const char *path, const void *image, size_t size, struct sky_elf **elf);
/* Opens the file of a trace's module; SKY_ERR_NOT_FOUND unless the build ids are the same. */
int sky_elf_open_module(const struct sky_module *module, struct sky_elf **elf);
void sky_elf_close(struct sky_elf *elf); /* accepts NULL */

/* Its path, build id and loads. */
const struct sky_module *sky_elf_module(const struct sky_elf *elf);
enum sky_arch sky_elf_arch(const struct sky_elf *elf);
/* For libelf. */
struct Elf *sky_elf_handle(const struct sky_elf *elf);
/* The file's bytes at a link address, and how many follow in the same load; or NULL. */
const uint8_t *sky_elf_bytes(const struct sky_elf *elf, uint64_t link_address, size_t *size);
/* The link addresses [start, end) that its executable sections span; false if there are none. */
bool sky_elf_text_range(const struct sky_elf *elf, uint64_t *start, uint64_t *end);

struct sky_elf_function {
    uint64_t start, size; /* link addresses */
    const char *symbol;   /* "" in stripped code; lasts until the next call */
    bool indirect;        /* an ifunc: the code here only chooses the real function */
};

/*
 * The function at a link address, by the symbol table (that of an installed debug file, if the
 * file is stripped), the linkage table and the unwind table. Failing those it is the stretch
 * between the known functions, so every address has one.
 */
int sky_elf_function_at(struct sky_elf *elf, uint64_t link_address,
                        struct sky_elf_function *function);

/*
 * Calls `found` for each function that a user may mean by `name`: see sky_function_matches(),
 * though pieces that are not entered by a call (f.cold, f.part.0) are left out. Returns how many
 * there were, or the callback's negative result.
 */
int sky_elf_find_function(struct sky_elf *elf, const char *name,
                          int (*found)(void *context, const struct sky_elf_function *function),
                          void *context);

/* File offsets to link addresses and back. A value outside the loads is returned as it is. */
uint64_t sky_module_link_address(const struct sky_module *module, uint64_t offset);
uint64_t sky_module_offset(const struct sky_module *module, uint64_t link_address);
