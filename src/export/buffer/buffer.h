/* The classic profile buffer, which gprof and readprofile read: one module's counts by address. */
#pragma once

#include "query/profile.h"

/* An instruction that ran or was sampled. */
struct sky_hit {
    struct sky_location location;
    uint64_t address, count;
    uint32_t space, generation;
    bool calls;
};

/* A zeroed one is empty. */
struct sky_profile_buffer {
    SKY_VEC(struct sky_hit) hits;
    bool sampled;
    /* After sky_profile_buffer_choose(): */
    uint32_t module; /* or SKY_NONE */
    const char *module_name;
    enum sky_arch arch;
    uint64_t total;
};

/* Functions return 0 or a sky_error. */
int sky_profile_buffer_collect(struct sky_profile_buffer *buffer, const struct sky_query *query);
void sky_profile_buffer_free(struct sky_profile_buffer *buffer);

/* Shards: adding the parts gives the whole. Adding returns how many bytes it took. */
void sky_profile_buffer_write_part(const struct sky_profile_buffer *buffer, struct sky_out *out);
ssize_t sky_profile_buffer_add_part(struct sky_profile_buffer *buffer,
                                    const struct sky_query *query, const uint8_t *part,
                                    size_t size);

/*
 * Keeps one module's hits, one for each link address, in order. `name` is a path or a file name.
 * With NULL it is the kernel if that is preferred and ran, else the program that ran most.
 */
int sky_profile_buffer_choose(struct sky_profile_buffer *buffer, const struct sky_query *query,
                              const char *name, bool prefer_kernel);
/* The hit at a link address, or NULL. */
const struct sky_hit *sky_profile_buffer_find(const struct sky_profile_buffer *buffer,
                                              uint64_t link_address);

/*
 * Reads the buffer bucket by bucket, in units of `unit` counts. What rounding takes from a bucket
 * goes to the next, so any run of buckets, such as a function, is right to within one unit.
 */
struct sky_bucket_reader {
    const struct sky_hit *next, *end;
    unsigned shift;
    uint64_t unit, carry;
};

struct sky_bucket_reader sky_buckets(const struct sky_profile_buffer *buffer, unsigned shift,
                                     uint64_t unit);
/* The units in the buckets up to and including number `bucket` that have not been read yet. */
uint64_t sky_buckets_take(struct sky_bucket_reader *reader, uint64_t bucket);

/* The least power of ten in units of which `count` is at most `limit`. */
uint64_t sky_bucket_unit(uint64_t count, uint64_t limit);
/* Writes an integer of `size` bytes in the byte order of `arch`. */
void sky_out_word(struct sky_out *out, enum sky_arch arch, uint64_t value, unsigned size);
