/* Imports hardware traces. The decoders are in the modules pt_import and coresight. */
#pragma once

#include "sources/perf/data_file.h"

struct sky_hardware_options {
    const char *root;   /* NULL, or a folder that stands for / on the traced machine */
    const char *kernel; /* NULL, or an ELF file with the kernel's code */
    /* Told of each mapped file that cannot be used, and why. May be NULL. */
    void (*warn)(const char *format, ...) SKY_PRINTF(1, 2);
};

/* For a file with `has_auxtrace`: Intel PT or CoreSight. Sorts its records. */
int sky_import_auxtrace(struct sky_perf_file *file, const struct sky_hardware_options *options,
                        const char *output);
/* For a CoreSight snapshot: see sources/hardware/snapshot.h. */
int sky_import_snapshot(const char *path, const char *output);
