/* Disassembly through Capstone, which lives in a module that is loaded on first use. */
#pragma once

#include "isa/isa.h"

/* False if the module is missing, or if Capstone does not know the set or the instruction. */
typedef bool sky_disassembler(enum sky_arch arch, const uint8_t *bytes, size_t size,
                              uint64_t address, char *text, size_t text_size);

sky_disassembler sky_capstone_disassemble;

/* Defines `function`, for the `disassemble` field of a struct sky_isa. */
#define SKY_CAPSTONE_DISASSEMBLER(function, arch)                                                  \
    static bool function(const uint8_t *bytes, size_t size, uint64_t address, char *text,          \
                         size_t text_size)                                                         \
    {                                                                                              \
        return sky_capstone_disassemble(arch, bytes, size, address, text, text_size);              \
    }
