/* Address ranges that may nest, searched for the innermost. A zeroed table is empty. */
#pragma once

#include <elfutils/libdw.h>

#include "base/vec.h"

struct range {
    uint64_t start, end;
    uint32_t owner;     /* of ranges that start together, the inner has the greater owner */
    uint32_t enclosing; /* 1 + the index of the last earlier range that reaches past our start */
};

typedef SKY_VEC(struct range) range_table;

/* Adds the ranges of `die`, but for those that the linker discarded. Returns how many. */
int sky_ranges_add(range_table *table, Dwarf_Die *die, uint32_t owner);
/* Call it between adding and finding. */
void sky_ranges_index(range_table *table);
const struct range *sky_ranges_find(const range_table *table, uint64_t address);
