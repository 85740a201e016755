#include <capstone.h>
#include <pthread.h>
#include <stdio.h>

#include "base/util.h"
#include "isa/disassembler.h"

static struct engine {
    enum sky_arch arch;
    cs_arch capstone_arch;
    cs_mode mode;
    csh handle;
    cs_insn *insn; /* NULL until the engine is open */
} engines[] = {
    {.arch = SKY_ARCH_AARCH64, .capstone_arch = CS_ARCH_ARM64, .mode = CS_MODE_LITTLE_ENDIAN},
    {.arch = SKY_ARCH_SPARC64,
     .capstone_arch = CS_ARCH_SPARC,
     .mode = CS_MODE_BIG_ENDIAN | CS_MODE_V9},
    {.arch = SKY_ARCH_PPC64LE, .capstone_arch = CS_ARCH_PPC, .mode = CS_MODE_64},
#if CS_API_MAJOR >= 5
    {.arch = SKY_ARCH_RISCV64,
     .capstone_arch = CS_ARCH_RISCV,
     .mode = CS_MODE_RISCV64 | CS_MODE_RISCVC},
#endif
};

/* Capstone's handles, and the tables that it fills on first use, are not thread-safe. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct engine *engine_open(enum sky_arch arch)
{
    for (struct engine *engine = engines; engine < engines + SKY_COUNT_OF(engines); engine++) {
        if (engine->arch != arch)
            continue;
        if (!engine->handle && cs_open(engine->capstone_arch, engine->mode, &engine->handle) == 0)
            engine->insn = cs_malloc(engine->handle);
        return engine->insn ? engine : NULL;
    }
    return NULL;
}

SKY_EXPORT sky_disassembler sky_capstone_module;

bool sky_capstone_module(enum sky_arch arch, const uint8_t *bytes, size_t size, uint64_t address,
                         char *text, size_t text_size)
{
    pthread_mutex_lock(&lock);
    struct engine *engine = engine_open(arch);
    bool known = engine && cs_disasm_iter(engine->handle, &bytes, &size, &address, engine->insn);
    if (known) {
        const cs_insn *insn = engine->insn;
        snprintf(text, text_size, "%s%s%s", insn->mnemonic, *insn->op_str ? " " : "", insn->op_str);
    }
    pthread_mutex_unlock(&lock);
    return known;
}
