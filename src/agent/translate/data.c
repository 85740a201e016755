/*
 * Logs the registers that data addresses come from, for `record --mem`: see isa/x86_effects.h.
 *
 * Values are stored past r11, which moves only once for a block. Until then `ahead` is negative,
 * and takes in an instruction's values only after it, so that a fault leaves them out.
 */
#include "agent/log/data.h"
#include "agent/translate/builder.h"

enum {
    MAX_BEHIND = 96, /* with one instruction's values, this fits a byte */
    VALUES_OFFSET = (int)offsetof(struct data_log, values) - 7 * (int)DATA_LOG_OFFSET,
    INDEXED_BY_R11 = 0xdd, /* a SIB byte: [r11 * 8 + displacement] */
};

/* The values of one instruction. */
struct values {
    struct builder *builder;
    unsigned count; /* so far */
};

static int values_next_slot(const struct values *values)
{
    return (int)values->count + 1 - values->builder->ahead;
}

/* The rest of an instruction whose memory operand is gs:[r11 * 8 + values]. */
static uint8_t *emit_value_operand(uint8_t *at, unsigned reg, int slot)
{
    return emit_32(EMIT(at, (reg & 7) << 3 | 4, INDEXED_BY_R11), VALUES_OFFSET + 8 * slot);
}

/*
 *     mov dword gs:[r11 + slot], tags
 *
 * One store serves this value and the block's next three, whose tags are filled in as they come.
 */
static void put_tag(struct builder *builder, int slot, uint8_t tag)
{
    if (!builder->tag_room) {
        builder->tag_at = EMIT(builder->at, PREFIX_GS, 0x41, 0xc7, 0x43, slot);
        builder->at = emit_32(builder->tag_at, 0);
        builder->tag_room = sizeof(uint32_t);
    }
    *builder->tag_at++ = tag;
    builder->tag_room--;
}

static void values_tag(struct values *values)
{
    struct builder *builder = values->builder;
    put_tag(builder, values_next_slot(values),
            sky_data_tag(insn_pc(builder->plan, builder->insn), values->count));
    values->count++;
}

static void values_store(struct values *values, enum reg reg)
{
    struct builder *builder = values->builder;
    builder->at = emit_value_operand(EMIT(builder->at, PREFIX_GS, 0x4a | reg >> 3 << 2, OP_STORE),
                                     reg, values_next_slot(values));
    values_tag(values);
}

static void borrow_rax(struct builder *builder)
{
    builder->at = emit_thread(builder->at, OP_STORE, RAX, THREAD_ADDRESS_TEMP);
}

static void values_store_borrowed(struct values *values)
{
    values_store(values, RAX);
    values->builder->at = emit_thread(values->builder->at, OP_LOAD, RAX, THREAD_ADDRESS_TEMP);
}

static void values_add_register(struct values *values, enum reg reg)
{
    struct builder *builder = values->builder;
    if ((int)reg == builder->temp)
        rewrite_finish(builder);
    if (reg != R11) {
        values_store(values, reg);
    } else if (builder->temp >= 0 && builder->temp_loaded) {
        values_store(values, builder->temp);
    } else {
        borrow_rax(builder);
        builder->at = emit_thread(builder->at, OP_LOAD, RAX, THREAD_GPR(R11));
        values_store_borrowed(values);
    }
}

/* kmov, pmovmskb, vmovmskps or vmovmskpd, into rax. */
static uint8_t *emit_read_mask(uint8_t *at, const struct sky_x86_effects *effects)
{
    unsigned size = effects->operands[0].size, high = effects->mask >> 3;
    uint8_t modrm = 0xc0 | (effects->mask & 7);
    switch (effects->mask_kind) {
    case SKY_X86_MASK_K:
        return EMIT(at, 0xc4, 0xe1, effects->elements > 16 ? 0xfb : 0x78, 0x93, modrm);
    case SKY_X86_MASK_MMX:
        return EMIT(at, 0x0f, 0xd7, modrm);
    case SKY_X86_MASK_SSE:
        return EMIT(at, 0x66, 0x40 | high, 0x0f, 0xd7, modrm);
    default:
        return EMIT(at, 0xc4, 0xe1 ^ high << 5,
                    0x78 | (effects->elements * size > 16) << 2 | (size != 4),
                    size == 1 ? 0xd7 : 0x50, modrm);
    }
}

/* vmovdqu or vmovdqu64 of the index vector, which fills several values at once. */
static void values_add_indices(struct values *values, const struct sky_x86_effects *effects)
{
    struct builder *builder = values->builder;
    unsigned words = sky_x86_index_words(effects), vector = effects->index_vector;
    unsigned length = words / 4; /* 0 for xmm, 1 for ymm, 2 for zmm */
    uint8_t inverted = ~((vector & 8) << 4 | 0x40 | (vector & 16)) & 0xf0;
    uint8_t *at =
        vector >= 16 || length == 2
            ? EMIT(builder->at, PREFIX_GS, 0x62, inverted | 1, 0xfe, length << 5 | 8, 0x7f)
            : EMIT(builder->at, PREFIX_GS, 0xc4, (inverted & 0xe0) | 1, 0x7a | length << 2, 0x7f);
    builder->at = emit_value_operand(at, vector, values_next_slot(values));
    while (words--)
        values_tag(values);
}

void data_settle(struct builder *builder)
{
    if (builder->ahead < 0)
        builder->at = emit_advance(builder->at, -builder->ahead);
    builder->ahead = 0;
}

/* Logs what the current instruction needs before it runs. */
static struct values data_before(struct builder *builder, struct sky_x86_effects *effects)
{
    const struct insn *insn = builder->insn;
    decode_effects(builder->plan->bytes + insn->offset, insn->shape->size, effects);
    if (builder->ahead < -MAX_BEHIND)
        data_settle(builder);
    struct values values = {.builder = builder};
    for (unsigned rest = sky_x86_step_known(&builder->known, effects); rest; rest &= rest - 1)
        values_add_register(&values, __builtin_ctz(rest));
    if (effects->form >= SKY_X86_MASKED) {
        borrow_rax(builder);
        builder->at = emit_read_mask(builder->at, effects);
        values_store_borrowed(&values);
    }
    if (effects->form == SKY_X86_GATHER)
        values_add_indices(&values, effects);
    return values;
}

void data_rewrite(struct builder *builder, const uint8_t *bytes, const struct shape *shape)
{
    struct sky_x86_effects effects;
    struct values values = data_before(builder, &effects);
    rewrite(builder, bytes, shape);
    if (sky_x86_logged_after(&effects) != SKY_X86_ZERO)
        values_add_register(&values, sky_x86_logged_after(&effects));
    builder->ahead = (int8_t)(builder->ahead - (int)values.count);
}

void data_before_transfer(struct builder *builder, enum insn_kind kind)
{
    struct sky_x86_effects effects;
    bool is_indirect = kind == INSN_INDIRECT_JUMP || kind == INSN_INDIRECT_CALL;
    int count = is_indirect ? (int)data_before(builder, &effects).count : 0;
    if (kind != INSN_POPF && kind != INSN_LOAD_SP && kind != INSN_MOVE_SP)
        builder->known = 0;
    if (kind == INSN_BRANCH)
        return; /* it moves r11 anyway */
    builder->ahead = (int8_t)(builder->ahead - count);
    data_settle(builder);
    builder->ahead = (int8_t)count;
}

/*
 * Others may enter the next block, so it starts with no register known. After a branch the reader
 * expects that; here it is told.
 */
void data_end_block(struct builder *builder)
{
    if (builder->known) {
        int slot = 1 - builder->ahead--;
        uint8_t *at = emit_value_operand(EMIT(builder->at, PREFIX_GS, 0x4a, 0xc7), 0, slot);
        builder->at = emit_32(at, (uint32_t)insn_next_pc(builder->plan, builder->insn));
        put_tag(builder, slot, SKY_DATA_FORGET);
    }
    builder->known = builder->tag_room = 0;
    data_settle(builder);
}
