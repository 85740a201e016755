/*
 * The call chain of a stopped x86-64 thread, by its modules' unwind tables, or by frame pointers
 * where there are none. A recording that starts or ends in mid-run stores it as a call-chain event.
 */
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include "base/error.h"

struct sky_unwound_thread {
    /* The program's own values. Only rip and the general registers matter. */
    struct user_regs_struct registers;
    uint64_t *chain; /* receives the return addresses, innermost first */
    size_t capacity, size;
};

/*
 * Unwinds threads of process `pid`, whose memory we must be allowed to read. Give all at once:
 * most of the cost is in reading the modules. A chain ends early where it cannot be followed.
 * Returns 0, or a sky_error with every size 0.
 */
int sky_unwind(pid_t pid, struct sky_unwound_thread *threads, size_t count);

/* What unwind/module.c exports. */
SKY_EXPORT int sky_unwind_with_libdw(pid_t pid, struct sky_unwound_thread *threads, size_t count);
