/* The files around a made-up hardware trace. They share no code with the exporter. */
#pragma once

#include <linux/perf_event.h>

#include "base/out.h"

enum {
    CAPTURE_PMU = 9,
    CAPTURE_CODE_OFFSET = 0x1000, /* in the ELF file */
};

/* The records of a perf.data. A zeroed one is empty. */
struct capture {
    struct sky_out records;
    uint64_t time; /* with the next three, the sample id of the records that follow */
    uint32_t pid, tid, cpu;
};

/* Appends the low `size` bytes of `value`. */
void capture_number(struct sky_out *out, uint64_t value, size_t size);
/* These three exit on failure. */
void capture_save(const char *path, const void *bytes, size_t size);
void capture_save_elf(const char *path, uint16_t machine, const void *code, size_t size);
void capture_save_perf(const char *path, struct capture *capture, struct perf_event_attr attr);

void capture_record(struct capture *capture, uint32_t type, uint16_t misc, const void *body,
                    size_t size);
void capture_info(struct capture *capture, uint32_t type, const uint64_t *words, size_t count);
/* Names the current process, and maps the code of an ELF file from above at `address`. */
void capture_program(struct capture *capture, const char *path, uint64_t address);
/* Trace bytes of the current CPU or, if that is -1, of the current thread. Returns their size. */
uint64_t capture_trace(struct capture *capture, uint64_t offset, const struct sky_out *bytes);
