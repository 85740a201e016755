/* ChampSim's `input_instr`. A register or an address of 0 is an unused slot. */
#pragma once

#include "flow/insn_table.h"

struct champsim_record {
    uint64_t ip;
    struct champsim_operation {
        uint8_t is_branch, branch_taken;
        uint8_t destinations[2], sources[4];
    } operation;
    uint64_t stores[2], loads[4];
};

_Static_assert(sizeof(struct champsim_record) == 64, "ChampSim reads 64 bytes for each");

/* Makes a struct champsim_operation. */
sky_insn_describer champsim_describe;
