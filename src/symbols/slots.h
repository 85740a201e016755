/*
 * Addresses in a profile buffer. An IA-64 bundle holds three instructions in 16 bytes, and each
 * tool numbers them in its own way. Traces use the kernel's numbers, which a shift of 2 keeps
 * apart.
 */
#pragma once

#include "format/model.h"

enum sky_slots {
    SKY_SLOTS_KERNEL,  /* +0, +4, +8 */
    SKY_SLOTS_GDB,     /* +0, +1, +2 */
    SKY_SLOTS_OBJDUMP, /* +0, +6, +0xc */
    SKY_SLOTS_ANY,     /* for reading: the three never give one number to different slots */
};
#define SKY_SLOTS_CHOICES "kernel|gdb|objdump"

/* The largest shift that still separates instructions. */
unsigned sky_default_shift(enum sky_arch arch);

/* Renumbers an address from `slots` to a trace's. False if it names no slot. */
bool sky_slots_read(enum sky_arch arch, enum sky_slots slots, uint64_t *address);
/* Renumbers a trace's address, or an offset from the start of a bundle, to `slots`. */
uint64_t sky_slots_write(enum sky_arch arch, enum sky_slots slots, uint64_t address);
