#include "format/bytes.h"

#include <string.h>

#include "base/vec.h"

uint8_t *sky_buffer_room(struct sky_buffer *buffer, size_t size)
{
    if (buffer->capacity - buffer->size <= size &&
        sky_vec_grow(&buffer->data, &buffer->capacity, buffer->size + size + 1, 1) < 0) {
        buffer->failed = true;
        return NULL;
    }
    return buffer->data + buffer->size;
}

void sky_buffer_append(struct sky_buffer *buffer, const void *bytes, size_t size)
{
    uint8_t *at = size ? sky_buffer_room(buffer, size) : NULL;
    if (!at)
        return;
    memcpy(at, bytes, size);
    buffer->size += size;
}

void sky_buffer_varint(struct sky_buffer *buffer, uint64_t value)
{
    uint8_t *at = sky_buffer_room(buffer, SKY_VARINT_ROOM);
    if (at)
        buffer->size = sky_put_varint(at, value) - buffer->data;
}

void sky_buffer_signed(struct sky_buffer *buffer, uint64_t value)
{
    uint8_t *at = sky_buffer_room(buffer, SKY_VARINT_ROOM);
    if (at)
        buffer->size = sky_put_signed(at, value) - buffer->data;
}

void sky_buffer_blob(struct sky_buffer *buffer, const void *bytes, size_t size)
{
    sky_buffer_varint(buffer, size);
    sky_buffer_append(buffer, bytes, size);
}

void sky_buffer_text(struct sky_buffer *buffer, const char *text)
{
    sky_buffer_blob(buffer, text, text ? strlen(text) : 0);
}

void sky_buffer_segment(struct sky_buffer *buffer, struct sky_control *state,
                        const struct sky_segment *segment)
{
    uint8_t *at = sky_buffer_room(buffer, SKY_SEGMENT_ROOM);
    if (at)
        buffer->size = sky_put_segment(at, state, segment) - buffer->data;
}

void sky_buffer_event(struct sky_buffer *buffer, struct sky_control *state, uint32_t generation,
                      const struct sky_event *event)
{
    uint8_t *at = sky_buffer_room(buffer, SKY_SEGMENT_ROOM + sky_event_room(event));
    if (!at)
        return;
    at = sky_put_generation(at, state, generation);
    buffer->size = sky_put_event(at, state, event) - buffer->data;
}

void sky_buffer_free(struct sky_buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct sky_buffer){0};
}
