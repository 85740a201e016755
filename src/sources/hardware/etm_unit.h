/* The registers that tell a decoder how an ETMv4 or ETE trace unit was built and set up. */
#pragma once

#include "base/util.h"

#define ETM_REGISTERS(X)                                                                           \
    X(TRCCONFIGR)                                                                                  \
    X(TRCTRACEIDR)                                                                                 \
    X(TRCIDR0)                                                                                     \
    X(TRCIDR1)                                                                                     \
    X(TRCIDR2)                                                                                     \
    X(TRCIDR8)                                                                                     \
    X(TRCIDR9)                                                                                     \
    X(TRCIDR10)                                                                                    \
    X(TRCIDR11)                                                                                    \
    X(TRCIDR12)                                                                                    \
    X(TRCIDR13)                                                                                    \
    X(TRCDEVARCH)

enum etm_register {
#define ETM_ENUMERATOR(name) ETM_##name,
    ETM_REGISTERS(ETM_ENUMERATOR)
#undef ETM_ENUMERATOR
    ETM_REGISTER_COUNT
};

struct etm_unit {
    bool is_ete;
    uint32_t registers[ETM_REGISTER_COUNT];
};
