#include "sources/qemu/guest.h"

#include <string.h>

#include "base/util.h"

#define UPPER_HALF 0x8000000000000000U

static const struct qemu_guest guests[] = {
    {"x86_64", SKY_ARCH_X86_64, .syscalls = {60, 231, 59, 322, 13, 15}, .has_machine = true,
     .kernel_start = UPPER_HALF},
    {"aarch64", SKY_ARCH_AARCH64, .syscalls = {93, 94, 221, 281, 134, 139}, .has_machine = true,
     .kernel_start = UPPER_HALF},
    /* Firmware is privileged wherever it lies. */
    {"sparc64", SKY_ARCH_SPARC64, .big_endian = true, .syscalls = {1, 188, 59, 350, 102, 101},
     .has_machine = true, .kernel_start = 1, .vector_bits = 0x7fe0},
    {"ppc64le", SKY_ARCH_PPC64LE, .syscalls = {1, 234, 11, 362, 173, 172}},
    {"riscv64", SKY_ARCH_RISCV64, .syscalls = {93, 94, 221, 281, 134, 139}},
};

const struct qemu_guest *qemu_guest_named(const char *name)
{
    for (size_t i = 0; i < SKY_COUNT_OF(guests); i++)
        if (strcmp(guests[i].name, name) == 0)
            return &guests[i];
    return NULL;
}

const struct qemu_guest *qemu_guest_of(enum sky_arch arch)
{
    for (size_t i = 0; i < SKY_COUNT_OF(guests); i++)
        if (guests[i].arch == arch)
            return &guests[i];
    return NULL;
}
