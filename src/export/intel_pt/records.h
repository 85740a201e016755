/*
 * Writes the perf.data around the packets. Every record but the packets takes the next tick of one
 * clock, so perf, which sorts by time, sees everything in the order that it was written.
 */
#pragma once

#include "base/out.h"

struct records {
    struct sky_out *out;
    uint64_t size; /* of the records so far */
    uint64_t time;
    bool has_kernel;
};

struct records_task {
    uint32_t pid, tid;
};

void records_begin(struct records *records, struct sky_out *out);
int records_end(struct records *records);

/* Moves the clock on, to `time` if that is later, and returns it. */
uint64_t records_tick(struct records *records, uint64_t time);

void records_fork(struct records *records, struct records_task task, uint32_t parent_pid);
void records_exit(struct records *records, struct records_task task);
void records_name(struct records *records, struct records_task task, const char *name, bool exec);
void records_mapping(struct records *records, struct records_task task, uint64_t address,
                     uint64_t size, uint64_t offset, const char *path);
/* Kernel code that is in no file: it starts as zeros, and pokes fill it. */
void records_kernel_symbol(struct records *records, struct records_task task, uint64_t address,
                           uint32_t size, const char *name);
/* `bytes` holds the old ones, then the new. Together they must fit in a record. */
void records_poke(struct records *records, struct records_task task, uint64_t address,
                  const void *bytes, uint16_t old_size, uint16_t new_size);
/* Appends to a thread's packets, of which `*offset` bytes have been written. */
void records_packets(struct records *records, uint32_t queue, uint32_t tid, uint64_t *offset,
                     const uint8_t *packets, size_t size);

enum {
    RECORDS_MAX_POKE = 32 << 10
};

/* perf gives the upper half of the address space to the kernel. */
static inline bool records_in_kernel(uint64_t address)
{
    return address >> 63;
}
