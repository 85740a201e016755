#include "format/control.h"

void sky_control_start(struct sky_control_reader *reader, struct sky_bytes stream)
{
    reader->input = sky_input_of(stream);
    reader->state = (struct sky_control){0};
}

static void control_segment(struct sky_control_reader *reader, unsigned tag)
{
    struct sky_input *input = &reader->input;
    struct sky_segment *segment = &reader->segment;
    segment->start = reader->state.pc + (tag & SKY_SEGMENT_MOVED ? sky_input_signed(input) : 0);
    segment->outcomes = sky_input_u32(input);
    segment->target_bytes = sky_input_u32(input);
    segment->open = tag & SKY_SEGMENT_OPEN;
    segment->end = segment->start + (segment->open ? 0 : sky_input_signed(input));
    segment->generation = reader->state.generation;
    reader->state.pc = segment->end;
}

static int control_event(struct sky_control_reader *reader, unsigned kind)
{
    struct sky_input *input = &reader->input;
    struct sky_event *event = &reader->event;
    unsigned shape = sky_input_byte(input), values = shape & SKY_SHAPE_VALUES;
    *event = (struct sky_event){.kind = kind, .data = ""};
    if (shape & SKY_SHAPE_TIME)
        event->time = reader->state.time += sky_input_signed(input);
    if (values > SKY_EVENT_VALUES)
        values = sky_input_fail(input);
    for (unsigned i = 0; i < values; i++)
        event->values[i] = sky_input_signed(input);
    if (shape & SKY_SHAPE_DATA) {
        struct sky_bytes data = sky_input_take(input, sky_input_bounded(input, SKY_MAX_EVENT_DATA));
        event->data = data.data;
        event->data_size = data.size;
    }
    if (shape & SKY_SHAPE_CHAIN) {
        event->chain_size = sky_input_bounded(input, SKY_MAX_CHAIN);
        SKY_TRY(SKY_VEC_RESERVE(&reader->chain, event->chain_size));
        event->chain = reader->chain.items;
        for (uint64_t i = 0, address = 0; i < event->chain_size; i++)
            reader->chain.items[i] = address += sky_input_signed(input);
    }
    if (kind == SKY_EVENT_TEXT_POKE && event->poke.old_size > event->data_size)
        sky_input_fail(input);
    return 0;
}

int sky_control_next(struct sky_control_reader *reader)
{
    struct sky_input *input = &reader->input;
    enum sky_item item = SKY_ITEM_END;
    while (item == SKY_ITEM_END && input->left) {
        unsigned tag = sky_input_byte(input);
        if (tag >= SKY_TAG_EVENT) {
            SKY_TRY(control_event(reader, tag - SKY_TAG_EVENT));
            if (tag - SKY_TAG_EVENT < SKY_EVENT_KIND_COUNT)
                item = SKY_ITEM_EVENT;
        } else if ((tag & ~(SKY_SEGMENT_MOVED | SKY_SEGMENT_OPEN)) == SKY_TAG_SEGMENT) {
            control_segment(reader, tag);
            item = SKY_ITEM_SEGMENT;
        } else if (tag == SKY_TAG_GENERATION) {
            reader->state.generation = sky_input_u32(input);
        } else if (tag == SKY_TAG_RESET) {
            reader->state = (struct sky_control){0};
        } else {
            sky_input_fail(input);
        }
    }
    return input->failed ? sky_fail(SKY_ERR_DAMAGED, "its segments and events are malformed")
                         : (int)item;
}

void sky_control_free(struct sky_control_reader *reader)
{
    SKY_VEC_FREE(&reader->chain);
}
