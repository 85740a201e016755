/*
 * For sources: puts modules, their build ids and the names of the functions that ran into a trace.
 * One thread at a time may use a namer. Functions return a negative sky_error on failure.
 */
#pragma once

#include "format/writer.h"
#include "symbols/elf_file.h"

struct sky_namer;

int sky_namer_open(struct sky_writer *writer, struct sky_namer **namer);
void sky_namer_close(struct sky_namer *namer); /* accepts NULL */

/*
 * Returns the module index of the file at `path`. Call it while the file is mapped: it stays
 * readable here even if it is then deleted. A file seen before costs one stat(). One that is
 * missing or is not ELF becomes a module without build id or names.
 */
int sky_namer_add_file(struct sky_namer *namer, const char *path);
/* The same for a file that the caller has opened, such as the vDSO. Always takes `elf` over. */
int sky_namer_add_elf(struct sky_namer *namer, struct sky_elf *elf);
/* The module's file, or NULL. */
struct sky_elf *sky_namer_elf(const struct sky_namer *namer, uint32_t module);

/*
 * The bytes at this file offset ran: writes the functions among them that are not yet in the
 * trace. Cheap enough to call for each block or sample, in any order.
 */
int sky_namer_ran(struct sky_namer *namer, uint32_t module, uint64_t offset, uint64_t size);
