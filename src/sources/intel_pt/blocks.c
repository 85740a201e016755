#include "sources/intel_pt/blocks.h"

#include <string.h>

enum {
    BLOCKS_MAX_SIZE = 512
};

struct pt_process_blocks {
    uint64_t changes; /* to the process's and the kernel's code, when these were decoded */
    struct sky_map by_address;
    struct sky_arena storage;
};

static void blocks_forget(struct pt_process_blocks *known)
{
    sky_map_free(&known->by_address);
    sky_arena_free(&known->storage);
}

static struct pt_code blocks_decode(const uint8_t *bytes, size_t size, uint64_t address)
{
    const struct sky_isa *isa = sky_isa_find(SKY_ARCH_X86_64);
    struct pt_code code = {.transfer = SKY_TRANSFER_NONE};
    struct sky_insn insn;
    while (code.transfer == SKY_TRANSFER_NONE && code.size < size &&
           isa->decode(bytes + code.size, size - code.size, address + code.size, &insn)) {
        code.transfer = sky_x86_transfer(bytes + code.size, &insn);
        code.target = insn.target;
        code.resumes = insn.branch == SKY_BRANCH_RESUME;
        code.size += insn.size;
    }
    return code;
}

static int blocks_add(struct pt_blocks *blocks, struct machine_process *process, uint64_t address,
                      const struct pt_code **code)
{
    struct pt_process_blocks *known = &blocks->processes.items[process->index];
    uint8_t bytes[BLOCKS_MAX_SIZE];
    size_t size = machine_read(blocks->machine, process, address, bytes, sizeof bytes);
    struct pt_code decoded = blocks_decode(bytes, size, address);
    *code = NULL;
    if (!decoded.size)
        return 0;
    struct pt_code *kept = sky_arena_alloc(&known->storage, sizeof *kept + decoded.size);
    if (!kept)
        return sky_fail_nomem();
    *kept = decoded;
    memcpy(kept->bytes, bytes, decoded.size);
    *code = kept;
    SKY_TRY(machine_announce(blocks->machine, process, address, decoded.size));
    return sky_map_put(&known->by_address, address, (uintptr_t)kept);
}

int pt_blocks_find(struct pt_blocks *blocks, struct machine_process *process, uint64_t address,
                   const struct pt_code **code)
{
    SKY_TRY(SKY_VEC_EXTEND(&blocks->processes, (size_t)process->index + 1));
    struct pt_process_blocks *known = &blocks->processes.items[process->index];
    uint64_t changes = process->changes + blocks->machine->kernel_changes;
    if (SKY_UNLIKELY(known->changes != changes)) {
        blocks_forget(known);
        known->changes = changes;
    }
    const uint64_t *found = sky_map_find(&known->by_address, address);
    if (SKY_UNLIKELY(!found))
        return blocks_add(blocks, process, address, code);
    *code = (const struct pt_code *)(uintptr_t)*found;
    return 0;
}

void pt_blocks_free(struct pt_blocks *blocks)
{
    SKY_VEC_EACH(known, &blocks->processes)
        blocks_forget(known);
    SKY_VEC_FREE(&blocks->processes);
}
