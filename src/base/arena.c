#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

enum {
    FIRST_BLOCK = 2048,
    LARGEST_BLOCK = 1 << 20
};

struct sky_arena_block {
    struct sky_arena_block *previous;
    size_t size;
    char bytes[];
};

void *sky_arena_alloc(struct sky_arena *arena, size_t size)
{
    size = (SKY_MIN(size, SIZE_MAX / 4) + 7) & ~(size_t)7;
    if (!arena->block || size > arena->block->size - arena->used) {
        size_t room = arena->block ? SKY_MIN(arena->block->size * 2, LARGEST_BLOCK) : FIRST_BLOCK;
        room = SKY_MAX(room, size);
        struct sky_arena_block *block = calloc(1, sizeof *block + room);
        if (!block) {
            sky_fail_nomem();
            return NULL;
        }
        block->previous = arena->block;
        block->size = room;
        *arena = (struct sky_arena){.block = block};
    }
    arena->used += size;
    return arena->block->bytes + arena->used - size;
}

char *sky_arena_copy(struct sky_arena *arena, const void *bytes, size_t size)
{
    char *copy = sky_arena_alloc(arena, size + 1);
    return copy && size ? memcpy(copy, bytes, size) : copy;
}

char *sky_arena_printf(struct sky_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = sky_arena_alloc(arena, size);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, size, format, arguments);
        va_end(arguments);
    }
    return text;
}

void sky_arena_free(struct sky_arena *arena)
{
    while (arena->block) {
        struct sky_arena_block *previous = arena->block->previous;
        free(arena->block);
        arena->block = previous;
    }
}
