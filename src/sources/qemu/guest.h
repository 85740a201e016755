/* Facts about the instruction sets that can be traced under QEMU, and about Linux on each. */
#pragma once

#include "format/model.h"

struct qemu_guest {
    const char *name; /* as QEMU's programs spell it */
    enum sky_arch arch;
    bool big_endian;
    struct {
        uint64_t exit, exit_group, execve, execveat, rt_sigaction, rt_sigreturn;
    } syscalls;
    /* The rest is for whole machines. */
    bool has_machine;
    uint64_t kernel_start;
    uint64_t vector_bits; /* the address bits in which the vectors of one table differ */
};

/* NULL if there is none. */
const struct qemu_guest *qemu_guest_named(const char *name);
const struct qemu_guest *qemu_guest_of(enum sky_arch arch);
