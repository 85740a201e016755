/* Searches the paths from the entry, breadth first, adding up what each does to rsp. */
#include "stack/frame_size.h"

#include <Zydis/Zydis.h>

#include "base/map.h"
#include "base/vec.h"
#include "isa/isa.h"

enum {
    MAX_INSTRUCTIONS = 20000,
    UNKNOWN = -1
};

struct path {
    uint64_t pc;
    long size;
};

struct search {
    struct sky_trace *trace;
    uint32_t space, generation;
    uint64_t goal;
    ZydisDecoder decoder;
    SKY_VEC(struct path) paths;
    struct sky_map seen;
    /* The size at the first call, for code that only a table or the unwinder leads to. */
    long body_size;
    bool varies; /* some path allocates an amount that it computes */
};

static bool is_rsp(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == ZYDIS_REGISTER_RSP;
}

static long size_after(const ZydisDecodedInstruction *insn, const ZydisDecodedOperand *operands,
                       long size)
{
    if (insn->meta.category == ZYDIS_CATEGORY_PUSH)
        return size + 8;
    if (insn->meta.category == ZYDIS_CATEGORY_POP)
        return size - 8;
    if (insn->mnemonic == ZYDIS_MNEMONIC_LEAVE)
        return UNKNOWN;
    if (!insn->operand_count_visible || !is_rsp(&operands[0]) ||
        !(operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
        return size;
    bool immediate = operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    if (immediate && insn->mnemonic == ZYDIS_MNEMONIC_SUB)
        return size + operands[1].imm.value.s;
    if (immediate && insn->mnemonic == ZYDIS_MNEMONIC_ADD)
        return size - operands[1].imm.value.s;
    return UNKNOWN;
}

/* Follows one path to its end, and queues those that branch off. Returns the size at the goal. */
static long follow(struct search *search, struct path path)
{
    while (path.size >= 0 && search->seen.count < MAX_INSTRUCTIONS) {
        if (path.pc == search->goal)
            return path.size;
        uint64_t *seen = sky_map_at(&search->seen, path.pc);
        if (!seen || (*seen)++)
            break;
        uint8_t bytes[SKY_MAX_INSN_SIZE];
        size_t size = sky_trace_read_code(search->trace, search->space, search->generation, path.pc,
                                          bytes, sizeof bytes);
        struct sky_insn flow;
        ZydisDecodedInstruction insn;
        ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
        if (!sky_isa_find(SKY_ARCH_X86_64)->decode(bytes, size, path.pc, &flow) ||
            ZYAN_FAILED(ZydisDecoderDecodeFull(&search->decoder, bytes, size, &insn, operands)))
            break;
        if (flow.branch == SKY_BRANCH_CALL && search->body_size < 0)
            search->body_size = path.size;
        bool jumps = flow.branch == SKY_BRANCH_JUMP;
        if (jumps && !(flow.flags & SKY_INSN_INDIRECT) &&
            SKY_VEC_PUSH(&search->paths, (struct path){flow.target, path.size}) < 0)
            break;
        if (flow.branch == SKY_BRANCH_RETURN || (jumps && !(flow.flags & SKY_INSN_CONDITIONAL)))
            break;
        path = (struct path){path.pc + flow.size, size_after(&insn, operands, path.size)};
        if (path.size < 0 && insn.mnemonic == ZYDIS_MNEMONIC_SUB)
            search->varies = true;
    }
    return UNKNOWN;
}

long sky_frame_size(struct sky_trace *trace, uint32_t space, uint32_t generation, uint64_t entry,
                    uint64_t pc)
{
    if (sky_trace_space(trace, space)->arch != SKY_ARCH_X86_64)
        return UNKNOWN;
    struct search search = {trace, space, generation, pc, .body_size = UNKNOWN};
    ZydisDecoderInit(&search.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    long size = follow(&search, (struct path){entry, 0});
    for (size_t i = 0; size < 0 && i < search.paths.count; i++)
        size = follow(&search, search.paths.items[i]);
    SKY_VEC_FREE(&search.paths);
    sky_map_free(&search.seen);
    return size >= 0 || search.varies ? size : search.body_size;
}
