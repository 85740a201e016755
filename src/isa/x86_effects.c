/* The agent is built from this file too, so it calls nothing. */
#include "isa/x86_effects.h"

struct decoded {
    const ZydisDecodedInstruction *insn;
    const ZydisDecodedOperand *operands;
    const ZydisDecodedOperand *memory; /* the first that is accessed */
};

int sky_x86_general_register(ZydisRegister reg)
{
    if (reg >= ZYDIS_REGISTER_AL && reg <= ZYDIS_REGISTER_BH)
        return (int)(reg - ZYDIS_REGISTER_AL) % 4;
    if (reg >= ZYDIS_REGISTER_SPL && reg <= ZYDIS_REGISTER_R15B)
        return (int)(reg - ZYDIS_REGISTER_SPL) + SKY_X86_RSP;
    if (reg >= ZYDIS_REGISTER_AX && reg <= ZYDIS_REGISTER_R15)
        return (int)(reg - ZYDIS_REGISTER_AX) % 16;
    return -1;
}

static uint8_t effects_register(ZydisRegister reg)
{
    if (reg == ZYDIS_REGISTER_RIP || reg == ZYDIS_REGISTER_EIP)
        return SKY_X86_RIP;
    if (reg == ZYDIS_REGISTER_FS || reg == ZYDIS_REGISTER_GS)
        return reg == ZYDIS_REGISTER_FS ? SKY_X86_FS : SKY_X86_GS;
    int number = sky_x86_general_register(reg);
    return number < 0 ? SKY_X86_ZERO : (uint8_t)number;
}

static uint16_t effects_bit(unsigned number)
{
    return (uint16_t)(1U << number);
}

static bool effects_is_vector(ZydisRegister reg)
{
    return reg >= ZYDIS_REGISTER_XMM0 && reg <= ZYDIS_REGISTER_ZMM31;
}

static uint8_t effects_vector(ZydisRegister reg)
{
    return (uint8_t)((reg - ZYDIS_REGISTER_XMM0) % 32);
}

/* These name memory without reading or writing it. */
static bool effects_is_hint(const ZydisDecodedInstruction *insn)
{
    switch (insn->meta.category) {
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
    case ZYDIS_CATEGORY_PREFETCH:
    case ZYDIS_CATEGORY_PREFETCHWT1:
    case ZYDIS_CATEGORY_CLFLUSHOPT:
    case ZYDIS_CATEGORY_CLWB:
    case ZYDIS_CATEGORY_CLDEMOTE:
    case ZYDIS_CATEGORY_MPX:
        return true;
    default:
        return insn->mnemonic == ZYDIS_MNEMONIC_CLFLUSH;
    }
}

static void effects_add_memory(struct sky_x86_effects *effects, const ZydisDecodedOperand *operand)
{
    struct sky_x86_operand added = {
        .displacement = operand->mem.disp.value,
        .size = operand->size / 8,
        .base = effects_register(operand->mem.base),
        .index = effects_register(operand->mem.index),
        .scale = operand->mem.scale,
        .segment = effects_register(operand->mem.segment),
        .reads = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ,
        .writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE,
    };
    /* A push writes below the stack pointer. */
    if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN && added.base == SKY_X86_RSP &&
        added.writes)
        added.displacement = -(int64_t)added.size;
    unsigned at = effects->operand_count++;
    if (at && !effects->operands[0].reads) {
        effects->operands[1] = effects->operands[0];
        at = 0;
    }
    effects->operands[at] = added;
    effects->needs |= effects_bit(added.base) | effects_bit(added.index);
}

static void effects_set_sum(struct sky_x86_effects *effects, unsigned to, unsigned from,
                            int64_t amount)
{
    effects->sum.to = (uint8_t)to;
    effects->sum.from = (uint8_t)from;
    effects->sum.amount = (int32_t)amount;
    effects->clobbers &= ~effects_bit(to);
}

/* Moves, additions and address sums of whole registers. */
static void effects_find_sum(struct sky_x86_effects *effects, const struct decoded *decoded)
{
    const ZydisDecodedOperand *first = &decoded->operands[0], *second = &decoded->operands[1];
    if (decoded->insn->operand_count_visible != 2 || first->type != ZYDIS_OPERAND_TYPE_REGISTER ||
        first->size != 64)
        return;
    ZydisMnemonic mnemonic = decoded->insn->mnemonic;
    unsigned to = effects_register(first->reg.value), from = SKY_X86_ZERO;
    int64_t amount = 0;
    if ((mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) &&
        second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        from = to;
        amount = mnemonic == ZYDIS_MNEMONIC_ADD ? second->imm.value.s : -second->imm.value.s;
    } else if (mnemonic == ZYDIS_MNEMONIC_MOV && second->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        from = effects_register(second->reg.value);
    } else if (mnemonic == ZYDIS_MNEMONIC_LEA && !effects->address32 &&
               second->mem.index == ZYDIS_REGISTER_NONE) {
        from = effects_register(second->mem.base);
        amount = second->mem.disp.value;
    }
    if (to < SKY_X86_ZERO && from < SKY_X86_ZERO && amount == (int32_t)amount &&
        (to != SKY_X86_RSP || from == SKY_X86_RSP))
        effects_set_sum(effects, to, from, amount);
}

/* `pop [memory]` forms its address after the pop. */
static void effects_pop(struct sky_x86_effects *effects, const struct decoded *decoded)
{
    const ZydisDecodedOperand *first = &decoded->operands[0];
    int64_t amount = effects->operands[0].size;
    if (effects->operand_count == 2 && effects->operands[1].base == SKY_X86_RSP)
        effects->operands[1].displacement += amount;
    if (first->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        amount += (uint16_t)first->imm.value.u;
    if (first->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN ||
        first->type != ZYDIS_OPERAND_TYPE_REGISTER ||
        effects_register(first->reg.value) != SKY_X86_RSP)
        effects_set_sum(effects, SKY_X86_RSP, SKY_X86_RSP, amount);
}

static void effects_set_offset(struct sky_x86_effects *effects, enum sky_x86_form form,
                               unsigned offset)
{
    effects->form = form;
    effects->offset = (uint8_t)offset;
    effects->needs |= effects_bit(offset);
}

/* The mask is the top bits of the elements of `mask`, a vector register. */
static void effects_mask_by_vector(struct sky_x86_effects *effects, const struct decoded *decoded,
                                   ZydisRegister mask, unsigned element_size)
{
    effects->form = SKY_X86_MASKED;
    effects->elements = (uint8_t)(effects->operands[0].size / element_size);
    effects->operands[0].size = (uint16_t)element_size;
    if (!effects_is_vector(mask)) {
        effects->mask_kind = SKY_X86_MASK_MMX;
        effects->mask = (uint8_t)(mask - ZYDIS_REGISTER_MM0);
        return;
    }
    bool is_legacy = decoded->insn->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY;
    effects->mask_kind = is_legacy ? SKY_X86_MASK_SSE : SKY_X86_MASK_AVX;
    effects->mask = effects_vector(mask);
}

static void effects_by_mnemonic(struct sky_x86_effects *effects, const struct decoded *decoded)
{
    const ZydisDecodedOperand *operands = decoded->operands;
    switch (decoded->insn->mnemonic) {
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_PUSHF:
    case ZYDIS_MNEMONIC_PUSHFQ:
    case ZYDIS_MNEMONIC_CALL:
        effects_set_sum(effects, SKY_X86_RSP, SKY_X86_RSP,
                        effects->operands[effects->operand_count == 2].displacement);
        break;
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_POPF:
    case ZYDIS_MNEMONIC_POPFQ:
    case ZYDIS_MNEMONIC_RET:
        effects_pop(effects, decoded);
        break;
    case ZYDIS_MNEMONIC_LEAVE:
        effects_set_sum(effects, SKY_X86_RSP, SKY_X86_RBP, effects->operands[0].size);
        break;
    case ZYDIS_MNEMONIC_IRETQ: /* it ends its segment, and the next says where the stack is */
        effects->clobbers = 0;
        break;
    case ZYDIS_MNEMONIC_WRFSBASE:
        effects->address32 = operands[0].size == 32;
        effects->needs = effects_bit(effects_register(operands[0].reg.value));
        effects_set_sum(effects, SKY_X86_FS, effects_register(operands[0].reg.value), 0);
        break;
    case ZYDIS_MNEMONIC_XLAT:
        effects_set_offset(effects, SKY_X86_TABLE, SKY_X86_RAX);
        break;
    case ZYDIS_MNEMONIC_BT:
    case ZYDIS_MNEMONIC_BTC:
    case ZYDIS_MNEMONIC_BTR:
    case ZYDIS_MNEMONIC_BTS:
        if (decoded->memory && operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER)
            effects_set_offset(effects, SKY_X86_BIT, effects_register(operands[1].reg.value));
        break;
    case ZYDIS_MNEMONIC_MASKMOVQ:
    case ZYDIS_MNEMONIC_MASKMOVDQU:
    case ZYDIS_MNEMONIC_VMASKMOVDQU:
        effects_mask_by_vector(effects, decoded, operands[1].reg.value, 1);
        break;
    case ZYDIS_MNEMONIC_VMASKMOVPS:
    case ZYDIS_MNEMONIC_VPMASKMOVD:
        effects_mask_by_vector(effects, decoded, operands[1].reg.value, 4);
        break;
    case ZYDIS_MNEMONIC_VMASKMOVPD:
    case ZYDIS_MNEMONIC_VPMASKMOVQ:
        effects_mask_by_vector(effects, decoded, operands[1].reg.value, 8);
        break;
    default:
        effects_find_sum(effects, decoded);
    }
}

static void effects_gather(struct sky_x86_effects *effects, const struct decoded *decoded)
{
    const ZydisDecodedInstruction *insn = decoded->insn;
    effects->form = SKY_X86_GATHER;
    effects->index_vector = effects_vector(decoded->memory->mem.index);
    effects->index_size = insn->opcode & 1 ? 8 : 4;
    effects->elements = (uint8_t)(insn->avx.vector_length / 8 /
                                  SKY_MAX(effects->index_size, effects->operands[0].size));
    bool is_vex = insn->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX;
    effects->mask_kind = is_vex ? SKY_X86_MASK_AVX : SKY_X86_MASK_K;
    effects->mask = is_vex ? effects_vector(decoded->operands[2].reg.value) : insn->raw.evex.aaa;
}

/* In the other classes, Intel's "NF" ones, the whole operand is accessed whatever the mask. */
static bool effects_skips_masked(const ZydisDecodedInstruction *insn)
{
    switch (insn->meta.exception_class) {
    case ZYDIS_EXCEPTION_CLASS_E1:
    case ZYDIS_EXCEPTION_CLASS_E2:
    case ZYDIS_EXCEPTION_CLASS_E3:
    case ZYDIS_EXCEPTION_CLASS_E4:
    case ZYDIS_EXCEPTION_CLASS_E5:
    case ZYDIS_EXCEPTION_CLASS_E10:
    case ZYDIS_EXCEPTION_CLASS_E11:
        return insn->avx.broadcast.mode == ZYDIS_BROADCAST_MODE_INVALID;
    default:
        return false;
    }
}

static void effects_mask_by_k(struct sky_x86_effects *effects, const struct decoded *decoded)
{
    const ZydisDecodedOperand *first = &decoded->operands[0];
    ZydisInstructionCategory category = decoded->insn->meta.category;
    /* A mask bit stands for an element of the result, which may come from several in memory. */
    unsigned elements = decoded->memory->element_count;
    if (first->type == ZYDIS_OPERAND_TYPE_REGISTER && effects_is_vector(first->reg.value))
        elements = SKY_MIN(elements, first->element_count);
    if (!elements || elements > 64)
        return;
    bool packs = category == ZYDIS_CATEGORY_COMPRESS || category == ZYDIS_CATEGORY_EXPAND;
    effects->form = packs ? SKY_X86_PACKED : SKY_X86_MASKED;
    effects->elements = (uint8_t)elements;
    effects->operands[0].size /= elements;
    effects->mask_kind = SKY_X86_MASK_K;
    effects->mask = decoded->insn->raw.evex.aaa;
}

/* Either prefix repeats any string instruction, though only one is documented for some. */
static bool effects_is_repeated(const ZydisDecodedInstruction *insn)
{
    for (unsigned i = 0; i < insn->raw.prefix_count; i++) {
        if (insn->raw.prefixes[i].value == 0xf2 || insn->raw.prefixes[i].value == 0xf3)
            return true;
    }
    return false;
}

static void effects_by_memory(struct sky_x86_effects *effects, const struct decoded *decoded)
{
    const ZydisDecodedInstruction *insn = decoded->insn;
    if (decoded->memory->mem.type == ZYDIS_MEMOP_TYPE_VSIB) {
        effects_gather(effects, decoded);
    } else if (insn->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX) {
        if (insn->raw.evex.aaa && effects_skips_masked(insn))
            effects_mask_by_k(effects, decoded);
    } else if (insn->meta.category == ZYDIS_CATEGORY_STRINGOP) {
        effects->clobbers |= effects->needs; /* Zydis leaves these out for cmps and scas */
        if (effects_is_repeated(insn)) {
            effects->form = SKY_X86_REPEATED;
            effects->clobbers |= effects_bit(SKY_X86_RCX);
        }
    }
}

void sky_x86_effects(const ZydisDecodedInstruction *insn, const ZydisDecodedOperand *operands,
                     struct sky_x86_effects *effects)
{
    *effects = (struct sky_x86_effects){.address32 = insn->address_width == 32,
                                        .sum = {SKY_X86_ZERO, SKY_X86_ZERO, 0}};
    if (effects_is_hint(insn))
        return;
    struct decoded decoded = {insn, operands, NULL};
    for (const ZydisDecodedOperand *operand = operands; operand < operands + insn->operand_count;
         operand++) {
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            effects->clobbers |= effects_bit(effects_register(operand->reg.value));
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || !operand->actions || !operand->size ||
            effects->operand_count == SKY_COUNT_OF(effects->operands))
            continue;
        effects_add_memory(effects, operand);
        decoded.memory = decoded.memory ? decoded.memory : operand;
    }
    if (decoded.memory)
        effects_by_memory(effects, &decoded);
    effects_by_mnemonic(effects, &decoded);
}
