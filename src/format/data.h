/*
 * The two data streams of a chunk from `record --mem`. Freestanding.
 *
 * The values are those that isa/x86_effects.h says to log. Each is stored as its difference from
 * the last in the same context: the tags of its place and of the value before it. Where the
 * recorder forgets the known registers although no branch ran, it logs the low half of the next
 * instruction's address under SKY_DATA_FORGET.
 */
#pragma once

#include "format/encode.h"

enum sky_data_stream {
    SKY_DATA_VALUES,
    /* For each segment: the bytes of its values, then the changes to its sky_data_start. */
    SKY_DATA_SEGMENTS
};

enum {
    /* Tags are log bytes that are neither an outcome nor part of a target. */
    SKY_DATA_FORGET = 2,
    SKY_DATA_TAG_BITS = 7,
    SKY_DATA_CONTEXTS = 1 << (8 + SKY_DATA_TAG_BITS),

    SKY_DATA_VALUE_ROOM = 9,
    SKY_DATA_SEGMENT_ROOM = 4 * SKY_VARINT_ROOM,
};

/* The registers that a segment starts with. */
struct sky_data_start {
    uint64_t sp, fs, gs;
};

/* Zero at the start of each chunk. */
struct sky_data_model {
    uint64_t last[SKY_DATA_CONTEXTS];
    unsigned last_tag;
};

/* The tag of an instruction's value number `index`. */
static inline uint8_t sky_data_tag(uint64_t pc, unsigned index)
{
    const uint64_t count = (1 << SKY_DATA_TAG_BITS) - SKY_DATA_FORGET - 1;
    uint32_t hash = ((uint32_t)pc + index * 0x10001U) * 0x9e3779b1U;
    return (uint8_t)(SKY_DATA_FORGET + 1 + (hash * count >> 32));
}

static inline unsigned sky_data_context(unsigned last_tag, unsigned tag)
{
    return tag << 8 | last_tag;
}

/*
 * From the lowest bit up: a 0 for each further byte, a 1, whether the tag is SKY_DATA_FORGET, and
 * the difference with its sign in the lowest bit. What needs over 8 bytes is a zero byte and then
 * the plain difference. It takes no branch to write, which matters here. Little-endian hosts only.
 */
static inline uint8_t *sky_put_value(uint8_t *at, uint64_t difference, bool forgets)
{
    uint64_t folded = difference << 1 ^ (uint64_t)((int64_t)difference >> 63);
    if (__builtin_expect(folded >> 55 != 0, 0)) {
        *at = 0;
        __builtin_memcpy(at + 1, &difference, sizeof difference);
        return at + SKY_DATA_VALUE_ROOM;
    }
    uint64_t code = folded * 4 + (uint64_t)forgets * 2 + 1;
    unsigned further = (63U ^ (unsigned)__builtin_clzll(code)) * 9 >> 6; /* 7 bits to a byte */
    code <<= further;
    __builtin_memcpy(at, &code, sizeof code);
    return at + further + 1;
}
