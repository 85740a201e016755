#include "symbols/slots.h"

enum {
    BUNDLE_SIZE = 16,
    SLOTS = 3
};

static const uint8_t slot_steps[] = {
    [SKY_SLOTS_KERNEL] = 4, [SKY_SLOTS_GDB] = 1, [SKY_SLOTS_OBJDUMP] = 6};

unsigned sky_default_shift(enum sky_arch arch)
{
    switch (arch) {
    case SKY_ARCH_AARCH64:
    case SKY_ARCH_ARM:
    case SKY_ARCH_IA64:
    case SKY_ARCH_PPC64LE:
    case SKY_ARCH_SPARC64:
        return 2;
    case SKY_ARCH_RISCV64:
    case SKY_ARCH_THUMB:
        return 1;
    default:
        return 0;
    }
}

static bool slots_renumber(uint64_t *address, enum sky_slots from, enum sky_slots to)
{
    uint64_t within = *address % BUNDLE_SIZE, slot = within / slot_steps[from];
    if (within % slot_steps[from] || slot >= SLOTS)
        return false;
    *address += slot * slot_steps[to] - within;
    return true;
}

bool sky_slots_read(enum sky_arch arch, enum sky_slots slots, uint64_t *address)
{
    if (arch != SKY_ARCH_IA64)
        return true;
    for (enum sky_slots from = SKY_SLOTS_KERNEL; from < SKY_SLOTS_ANY; from++)
        if ((slots == from || slots == SKY_SLOTS_ANY) &&
            slots_renumber(address, from, SKY_SLOTS_KERNEL))
            return true;
    return false;
}

uint64_t sky_slots_write(enum sky_arch arch, enum sky_slots slots, uint64_t address)
{
    if (arch == SKY_ARCH_IA64)
        slots_renumber(&address, SKY_SLOTS_KERNEL, slots);
    return address;
}
