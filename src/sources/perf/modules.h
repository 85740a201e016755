/* The files that perf's records name, as modules of a trace with the functions that were hit. */
#pragma once

#include "base/intern.h"
#include "sources/perf/records.h"
#include "symbols/kallsyms.h"
#include "symbols/namer.h"
#include "symbols/place.h"

/* All kernel code is one module, in which offsets are addresses. */
#define SKY_KERNEL_MODULE "[kernel]"

struct sky_perf_module {
    const char *name; /* the base name; NULL for a module that is not ours */
    bool readable;    /* the namer has its file */
};

struct sky_perf_modules {
    /* The records come from the kernel that is running now, so its names and vDSO apply. */
    bool same_kernel;
    uint32_t kernel;
    SKY_VEC(const char *) changed; /* paths whose file is not the one that was mapped */

    /* The rest is private. */
    struct sky_writer *writer;
    struct sky_namer *namer;
    SKY_VEC(struct sky_perf_module) list;
    struct sky_intern identities; /* path and build id */
    SKY_VEC(uint32_t) module_by_identity;
    struct sky_arena names;
    struct sky_kallsyms kallsyms;
    bool kallsyms_read;
    struct sky_map kernel_names_written;
};

/* Each returns a sky_error on failure. Close even after a failure. */
int sky_perf_modules_open(struct sky_perf_modules *modules, struct sky_writer *writer);
void sky_perf_modules_close(struct sky_perf_modules *modules);

/* Sets `module` to what is mapped: SKY_NONE for anonymous memory. */
int sky_perf_modules_add(struct sky_perf_modules *modules, const struct sky_perf_mapping *mapping,
                         uint32_t *module);

/* Writes the name of the function at `offset`, once. `place`, if not NULL, is filled with text
 * that lasts until the next call. For SKY_NONE, `offset` is an address. */
int sky_perf_modules_hit(struct sky_perf_modules *modules, uint32_t module, uint64_t offset,
                         struct sky_code_place *place);
