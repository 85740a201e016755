#include "fuzz.h"

#include <stdlib.h>

#include "symbols/elf_file.h"

enum {
    MOST_FUNCTIONS = 64
};

static int ignore(void *context, const struct sky_elf_function *function)
{
    (void)context, (void)function;
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sky_elf *elf;
    if (sky_elf_open_memory("input", data, size, &elf) < 0)
        return 0;
    uint64_t address, end;
    sky_elf_text_range(elf, &address, &end);
    for (int i = 0; i < MOST_FUNCTIONS && address < end; i++) {
        struct sky_elf_function function;
        if (sky_elf_function_at(elf, address, &function) < 0 ||
            address - function.start >= function.size)
            abort();
        address = function.start + function.size;
    }
    sky_elf_find_function(elf, "*::f*", ignore, NULL);
    sky_elf_close(elf);
    return 0;
}
