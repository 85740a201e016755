/* The code of a traced machine, decoded once into the stretches between PT's control transfers. */
#pragma once

#include "isa/x86_transfer.h"
#include "sources/hardware/machine.h"

struct pt_code {
    uint64_t target; /* of a direct transfer */
    uint16_t size;
    uint8_t transfer; /* enum sky_transfer */
    bool resumes;     /* it ends by leaving a trap handler */
    uint8_t bytes[];
};

struct pt_blocks {
    struct machine *machine;
    SKY_VEC(struct pt_process_blocks) processes;
};

/* Gives the block at `address`, or NULL if there is no code. It lasts until the next call. */
int pt_blocks_find(struct pt_blocks *blocks, struct machine_process *process, uint64_t address,
                   const struct pt_code **code);
void pt_blocks_free(struct pt_blocks *blocks);
