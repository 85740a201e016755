/* Turns a list of addresses into a trace of samples, for any architecture. */
#pragma once

#include "sources/addrs/list.h"
#include "symbols/slots.h"

struct sky_addrs_options {
    const char *elf;     /* the program that the addresses are in, or NULL */
    uint64_t base;       /* where its first byte was loaded; SKY_UNKNOWN: where it was linked */
    const char *columns; /* see sky_list_open() */
    enum sky_slots slots;
};

struct sky_addrs_summary {
    uint64_t samples, outside; /* those that are not in the program's code */
    uint64_t title_lines;
    bool guessed;
    char layout[sizeof((struct sky_list){0}.layout)];
};

int sky_addrs_import(const char *input, const char *output, const struct sky_addrs_options *options,
                     struct sky_addrs_summary *summary);
