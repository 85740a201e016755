/* The vDSO, which is the same in every 64-bit process apart from its address. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct vdso {
    const uint8_t *image; /* NULL if the kernel provides none */
    size_t size;
    uint64_t clock_offset;   /* of clock_gettime */
    uint64_t syscall_offset; /* of some syscall instruction */
};

const struct vdso *vdso_get(void);
