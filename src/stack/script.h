/*
 * A script is what a tracker needs of a chunk: the branches that leave a function, the ends of
 * segments, and the events. Writing one is most of the work and needs nothing from earlier chunks,
 * so several cores can write while one tracks.
 */
#pragma once

#include "flow/cursor.h"
#include "stack/tracker.h"

/* The kinds of a cue beyond those of enum sky_move_kind. */
enum sky_cue_kind {
    SKY_CUE_ADVANCE = SKY_MOVE_INDIRECT_JUMP + 1, /* by `target` instructions */
    SKY_CUE_PLACE, /* what follows is in space `site` and generation `target` */
    SKY_CUE_START, /* of a segment, at `target` */
    SKY_CUE_END,   /* after `site` and before `target`; a move that follows was its last branch */
    SKY_CUE_TIME,  /* a time stamp: `target` */
    SKY_CUE_EVENT
};

struct sky_cue {
    union {
        uint64_t site;
        const struct sky_event *event;
    };
    uint64_t target;
    struct sky_spot spot;
    uint16_t advance;    /* the instructions since the cue before */
    uint8_t kind;        /* enum sky_move_kind or sky_cue_kind */
    uint8_t call_length; /* from `site` to the return address */
};

/* A zeroed one is empty. */
struct sky_script {
    SKY_VEC(struct sky_cue) cues;
    struct sky_arena events;
    size_t routines; /* its spots are all below this */
};

struct sky_scanner {
    struct sky_cursor *cursor;
    struct sky_routines *routines;
    uint64_t position;
    uint32_t space, generation;
    bool between_segments;
    bool may_follow_switch; /* the next move may be the one that settles a stack switch */
};

/* The cursor is then fit only for this scanner. Neither is owned. */
void sky_scanner_init(struct sky_scanner *scanner, struct sky_cursor *cursor,
                      struct sky_routines *routines);
/* Starts on the chunk that the cursor has just been set to. */
void sky_scanner_begin(struct sky_scanner *scanner);
/*
 * Replaces the script with the next part of the chunk, of about `limit` cues at most. Returns 1 if
 * there may be more, 0 at the chunk's end, or a negative sky_error.
 */
int sky_scanner_write(struct sky_scanner *scanner, struct sky_script *script, size_t limit);
void sky_script_free(struct sky_script *script);
