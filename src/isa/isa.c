#include "isa/isa.h"

#include <stdio.h>

#include "base/util.h"
#include "isa_sets.h"

#define DECLARE(name) extern const struct sky_isa name;
#define ADDRESS(name) &(name),

SKY_ISA_SETS(DECLARE)

const struct sky_isa *sky_isa_find(enum sky_arch arch)
{
    static const struct sky_isa *const sets[] = {SKY_ISA_SETS(ADDRESS)};
    for (size_t i = 0; i < SKY_COUNT_OF(sets); i++)
        if (sets[i]->arch == arch)
            return sets[i];
    return NULL;
}

void sky_isa_disassemble(enum sky_arch arch, const uint8_t *bytes, size_t size, uint64_t address,
                         char *text, size_t text_size)
{
    const struct sky_isa *isa = sky_isa_find(arch);
    if (isa && isa->disassemble && isa->disassemble(bytes, size, address, text, text_size))
        return;
    size_t used = snprintf(text, text_size, ".byte");
    for (size_t i = 0; i < size && used < text_size; i++)
        used += snprintf(text + used, text_size - used, "%s 0x%02x", i ? "," : "", bytes[i]);
}
