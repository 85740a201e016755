/*
 * The .ini files of a snapshot. Sections and keys match in any case. Comments (; or #), quotes
 * around a value and a title before the first section are accepted, as is all that base/lines.h is.
 */
#pragma once

#include "base/arena.h"
#include "base/vec.h"

struct ini_entry {
    const char *section, *key, *value;
    unsigned line;
};

struct ini {
    const char *name;                  /* for messages */
    SKY_VEC(struct ini_entry) entries; /* in file order */
};

/* Reads a file into a zeroed `ini`, whose strings then live in `arena`. Free `entries` after. */
int ini_read(struct ini *ini, struct sky_arena *arena, const char *path);
/* The last entry for `key` in `section`, or NULL. */
const struct ini_entry *ini_find(const struct ini *ini, const char *section, const char *key);
/* The same for a value that must be there: on NULL, the message says what is missing. */
const char *ini_require(const struct ini *ini, const char *section, const char *key);
/* The entry's value as a decimal number, or a hexadecimal one after 0x. */
int ini_number(const struct ini *ini, const struct ini_entry *entry, uint64_t *number);
