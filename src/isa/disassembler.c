#include "isa/disassembler.h"

#include <pthread.h>

#include "base/companion.h"

static sky_disassembler *loaded;

static void disassembler_load(void)
{
    loaded = (sky_disassembler *)sky_module_symbol("capstone", "sky_capstone_module",
                                                   "Capstone (libcapstone-dev)");
}

bool sky_capstone_disassemble(enum sky_arch arch, const uint8_t *bytes, size_t size,
                              uint64_t address, char *text, size_t text_size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, disassembler_load);
    return loaded && loaded(arch, bytes, size, address, text, text_size);
}
