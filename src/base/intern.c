#include "base/intern.h"

#include <limits.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Keys whose hashes collide take the following hash values. Leaves `*hash` at a free one. */
static int intern_probe(const struct sky_intern *table, const void *bytes, size_t size,
                        uint64_t *hash)
{
    for (*hash = XXH3_64bits(bytes, size);; ++*hash) {
        const uint64_t *id = sky_map_find(&table->ids, *hash);
        if (!id)
            return -1;
        const struct sky_interned *key = &table->keys.items[*id];
        if (key->size == size && (!size || memcmp(key->bytes, bytes, size) == 0))
            return (int)*id;
    }
}

int sky_intern_find(const struct sky_intern *table, const void *bytes, size_t size)
{
    uint64_t hash;
    return intern_probe(table, bytes, size, &hash);
}

int sky_intern(struct sky_intern *table, const void *bytes, size_t size)
{
    uint64_t hash;
    int id = intern_probe(table, bytes, size, &hash);
    if (id >= 0)
        return id;
    struct sky_interned key = {sky_arena_copy(&table->storage, bytes, size), size};
    if (!key.bytes || table->keys.count == INT_MAX)
        return sky_fail_nomem();
    id = (int)table->keys.count;
    SKY_TRY(SKY_VEC_PUSH(&table->keys, key));
    SKY_TRY(sky_map_put(&table->ids, hash, id));
    return id;
}

int sky_intern_string(struct sky_intern *table, const char *text)
{
    return sky_intern(table, text, strlen(text));
}

void sky_intern_free(struct sky_intern *table)
{
    SKY_VEC_FREE(&table->keys);
    sky_map_free(&table->ids);
    sky_arena_free(&table->storage);
}
