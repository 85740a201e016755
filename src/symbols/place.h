/* Where code is, in terms that hold from run to run, wherever its module was loaded. */
#pragma once

#include <stdint.h>

struct sky_code_place {
    const char *module; /* a base name */
    const char *symbol; /* not demangled; "" if there is none */
    uint64_t function;  /* its link address; 0 if its bounds are unknown */
    uint64_t offset;    /* from there */
};
