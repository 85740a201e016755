/* Walking the calling thread's own stack, in the way that each ABI makes reliable. */
#ifndef SKY_LIB_FRAMES_H
#define SKY_LIB_FRAMES_H

#include <stdbool.h>
#include <stdint.h>

#include <skytrace/regs.h>

/* A function that is waiting for a call to return. */
struct frame {
    uint64_t call;
    uint64_t after_call;
    uint64_t return_address; /* differs from after_call by a delay slot */
    uint64_t sp;
    uint64_t fp;
};

/* Returns whether to go on. */
typedef bool frame_visitor(const struct frame *frame, void *context);

/* Visits the callers of the snapshot's frame, innermost first. */
void frames_visit_above(const struct sky_regs *regs, frame_visitor *visit, void *context);

#endif
