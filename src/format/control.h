/* Decodes a chunk's control stream: the counterpart of format/encode.h. */
#pragma once

#include "base/vec.h"
#include "format/bytes.h"

enum sky_item {
    SKY_ITEM_END,
    SKY_ITEM_SEGMENT,
    SKY_ITEM_EVENT
};

/* Zeroed at first. */
struct sky_control_reader {
    struct sky_input input;
    struct sky_control state;
    struct sky_segment segment;
    struct sky_event event;
    SKY_VEC(uint64_t) chain;
};

void sky_control_start(struct sky_control_reader *reader, struct sky_bytes stream);

/* Fills in the segment or the event and returns which, or SKY_ERR_DAMAGED or SKY_ERR_NOMEM. Events
 * of unknown kinds are skipped. */
int sky_control_next(struct sky_control_reader *reader);

void sky_control_free(struct sky_control_reader *reader);
