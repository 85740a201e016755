/* Many small allocations that are freed together. A zeroed arena is empty. */
#pragma once

#include "base/util.h"

struct sky_arena {
    struct sky_arena_block *block;
    size_t used;
};

/* Each returns NULL when out of memory. Memory is zeroed and aligned to 8 bytes. */
void *sky_arena_alloc(struct sky_arena *arena, size_t size);
/* A copy of `size` bytes, followed by a NUL. */
char *sky_arena_copy(struct sky_arena *arena, const void *bytes, size_t size);
char *sky_arena_printf(struct sky_arena *arena, const char *format, ...) SKY_PRINTF(2, 3);

void sky_arena_free(struct sky_arena *arena);
