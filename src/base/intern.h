/* Gives each distinct string, or other run of bytes, a dense id from 0. A zeroed table is empty. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/vec.h"

struct sky_interned {
    const char *bytes; /* NUL-terminated and 8-aligned; lasts as long as the table */
    size_t size;
};

struct sky_intern {
    SKY_VEC(struct sky_interned) keys; /* by id */
    struct sky_map ids;                /* by hash */
    struct sky_arena storage;
};

/* The id of these bytes, which are added if new; or SKY_ERR_NOMEM. */
int sky_intern(struct sky_intern *table, const void *bytes, size_t size);
int sky_intern_string(struct sky_intern *table, const char *text);
/* The id of these bytes, or -1. */
int sky_intern_find(const struct sky_intern *table, const void *bytes, size_t size);
void sky_intern_free(struct sky_intern *table);

static inline const char *sky_intern_text(const struct sky_intern *table, size_t id)
{
    return table->keys.items[id].bytes;
}
