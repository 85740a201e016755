/* The little of the Protocol Buffers wire format that writing needs. */
#pragma once

#include "base/out.h"

void sky_proto_varint(struct sky_out *out, uint64_t value);
/* A field of any varint type; a negative int64 is passed as its two's complement. */
void sky_proto_number(struct sky_out *out, unsigned field, uint64_t value);
/* A string field. Its bytes are made valid UTF-8, and safe to show. */
void sky_proto_string(struct sky_out *out, unsigned field, const char *text);
/* A field holding what was collected in `message`, which is then emptied. */
void sky_proto_message(struct sky_out *out, unsigned field, struct sky_out *message);
