/* Stands in for the parts of the shared code that need libraries which the target lacks. */
#include "format/compress.h"
#include "isa/disassembler.h"

extern const struct sky_isa sky_isa_sparc64;

const struct sky_isa *sky_isa_find(enum sky_arch arch)
{
    return arch == SKY_ARCH_SPARC64 ? &sky_isa_sparc64 : NULL;
}

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

bool sky_capstone_disassemble(enum sky_arch arch, const uint8_t *bytes, size_t size,
                              uint64_t address, char *text, size_t text_size)
{
    return false;
}

/* Streams are stored as they are; `skytrace pack` compresses them later. */
size_t sky_compress(struct sky_compressor **compressor, int level, struct sky_bytes input,
                    void *output, size_t capacity)
{
    return 0;
}

void sky_compressor_free(struct sky_compressor *compressor)
{
}

bool sky_expand(struct sky_expander **expander, struct sky_bytes input, void *output, size_t size)
{
    return false;
}

void sky_expander_free(struct sky_expander *expander)
{
}
/* NOLINTEND(misc-unused-parameters) */
