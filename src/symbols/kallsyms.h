/* A kernel's functions, from /proc/kallsyms or System.map. A zeroed table is empty. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "format/model.h"

struct sky_kallsyms {
    SKY_VEC(struct sky_name) functions; /* by address; each reaches to the next symbol */
    uint64_t text_start;                /* _text, which shows where the kernel was loaded */
    struct sky_arena storage;
};

/* Returns 0 or a sky_error. A list whose addresses are hidden (all 0) gives an empty table. */
int sky_kallsyms_read(struct sky_kallsyms *table, const char *path);
/* NULL if no function covers the address. */
const struct sky_name *sky_kallsyms_find(const struct sky_kallsyms *table, uint64_t address);
void sky_kallsyms_free(struct sky_kallsyms *table);
