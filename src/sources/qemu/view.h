/*
 * A space of the trace: the code and mappings that a reader will see in its newest generation.
 *
 * A block is admitted before it runs. If it disagrees with the view, a generation starts. That is
 * a text poke if the same memory has changed; otherwise the address merely shows other memory now,
 * as when a machine's processes take turns in their one space.
 */
#pragma once

#include "sources/qemu/code.h"

struct qemu_poke {
    uint64_t address;
    uint8_t size;
    uint8_t bytes[2 * SKY_MAX_INSN_SIZE]; /* the old ones, then the new */
};

struct qemu_view {
    struct qemu_code *code;
    uint32_t space, generation;
    uint32_t stamp; /* unique to this space and generation */
    struct sky_map pages;
    SKY_VEC(struct sky_mapping) mappings; /* oldest first */
    SKY_VEC(struct qemu_poke) pokes;      /* found by the last admission */
};

/* Adds a space. These two return 0 or a sky_error. */
int qemu_view_open(struct qemu_view *view, struct qemu_code *code, uint32_t process);
int qemu_view_admit(struct qemu_view *view, uint32_t id);
/* False unless all these bytes have run. */
bool qemu_view_read(const struct qemu_view *view, uint64_t address, uint8_t *bytes, size_t size);
void qemu_view_free(struct qemu_view *view);
