/* The range that starts each entry of code, mappings and names. */
#pragma once

#include "format/bytes.h"

struct sky_range {
    uint64_t start, size;
    uint32_t generation;
};

/* `range` holds the record's previous one, zero at first. */
static inline void sky_input_range(struct sky_input *input, struct sky_range *range)
{
    range->generation = sky_input_u32(input);
    range->start += range->size + sky_input_signed(input);
    range->size = sky_input_varint(input);
}
