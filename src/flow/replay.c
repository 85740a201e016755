#include "flow/replay.h"

#include <string.h>

/* The instruction being run. */
struct replay_insn {
    const struct sky_x86_effects *effects;
    uint64_t pc;
    unsigned values, accesses; /* so far */
};

void sky_replay_chunk(struct sky_replay *replay, struct sky_bytes values, struct sky_bytes segments)
{
    memset(replay, 0, sizeof *replay);
    replay->values = sky_input_of(values);
    replay->segments = sky_input_of(segments);
}

bool sky_replay_begin_segment(struct sky_replay *replay)
{
    uint64_t size = sky_input_varint(&replay->segments);
    replay->registers[SKY_X86_RSP] = replay->start.sp += sky_input_signed(&replay->segments);
    replay->registers[SKY_X86_FS] = replay->start.fs += sky_input_signed(&replay->segments);
    replay->registers[SKY_X86_GS] = replay->start.gs += sky_input_signed(&replay->segments);
    replay->input = sky_input_of(sky_input_take(&replay->values, size));
    replay->known = 0;
    return !replay->segments.failed && !replay->values.failed;
}

/* Undoes sky_put_value(). */
static uint64_t replay_difference(struct sky_input *input, bool *forgets)
{
    unsigned size = input->left && *input->at ? __builtin_ctz(*input->at) + 1 : SKY_DATA_VALUE_ROOM;
    *forgets = false;
    if (SKY_UNLIKELY(size > input->left))
        return sky_input_fail(input);
    const uint8_t *at = input->at;
    uint64_t code = 0;
    if (SKY_LIKELY(input->left > sizeof code))
        memcpy(&code, at + (size == SKY_DATA_VALUE_ROOM), sizeof code);
    else
        memcpy(&code, at, input->left);
    input->at += size;
    input->left -= size;
    if (size == SKY_DATA_VALUE_ROOM)
        return code;
    code = code << (64 - 8 * size) >> (64 - 7 * size);
    *forgets = code & 1;
    return code >> 2 ^ (0 - (code >> 1 & 1));
}

static uint64_t *replay_last(struct sky_replay *replay, unsigned tag)
{
    return &replay->model.last[sky_data_context(replay->model.last_tag, tag)];
}

static uint64_t replay_value(struct sky_replay *replay, struct replay_insn *insn)
{
    unsigned tag = sky_data_tag(insn->pc, insn->values++);
    bool forgets;
    uint64_t value = *replay_last(replay, tag) += replay_difference(&replay->input, &forgets);
    replay->model.last_tag = tag;
    return forgets ? sky_input_fail(&replay->input) : value;
}

/* Takes the next value if it says to forget: before `*pc`, or anywhere if that is NULL. */
static void replay_take_forget(struct sky_replay *replay, const uint64_t *pc)
{
    struct sky_input rest = replay->input;
    bool forgets;
    uint64_t *last = replay_last(replay, SKY_DATA_FORGET);
    uint64_t address = *last + replay_difference(&rest, &forgets);
    if (!forgets || (pc && (uint32_t)address != (uint32_t)*pc))
        return;
    *last = address;
    replay->model.last_tag = SKY_DATA_FORGET;
    replay->input = rest;
    replay->known = 0;
}

bool sky_replay_end_segment(struct sky_replay *replay)
{
    replay_take_forget(replay, NULL);
    return !replay->input.left && !replay->input.failed;
}

static void replay_add(struct sky_replay *replay, struct replay_insn *insn,
                       const struct sky_x86_operand *operand, uint64_t offset, uint32_t size)
{
    const uint64_t *registers = replay->registers;
    offset += registers[operand->base] + registers[operand->index] * operand->scale +
              (uint64_t)operand->displacement;
    replay->accesses[insn->accesses++] = (struct sky_access){
        .address =
            registers[operand->segment] + (insn->effects->address32 ? (uint32_t)offset : offset),
        .count = 1,
        .size = size,
        .direction =
            (operand->reads ? SKY_ACCESS_READ : 0) | (operand->writes ? SKY_ACCESS_WRITE : 0),
    };
}

/* How far the instruction moved its pointer tells both the count and the direction. */
static void replay_repeat(struct sky_replay *replay, struct replay_insn *insn)
{
    const struct sky_x86_operand *first = &insn->effects->operands[0];
    uint64_t moved = replay_value(replay, insn) - replay->registers[first->base];
    moved = insn->effects->address32 ? (uint64_t)(int32_t)moved : moved;
    bool descending = (int64_t)moved < 0;
    uint64_t count = (descending ? 0 - moved : moved) / first->size;
    for (unsigned i = 0; i < insn->accesses; i++) {
        replay->accesses[i].count = count;
        replay->accesses[i].descending = descending;
    }
    if (!count)
        insn->accesses = 0;
}

static void replay_gather(struct sky_replay *replay, struct replay_insn *insn, uint64_t mask)
{
    const struct sky_x86_effects *effects = insn->effects;
    const struct sky_x86_operand *operand = &effects->operands[0];
    uint64_t word = 0;
    for (unsigned i = 0; i < effects->elements; i++) {
        word = i * effects->index_size % 8 ? word >> 32 : replay_value(replay, insn);
        uint64_t index = effects->index_size == 4 ? (uint64_t)(int32_t)word : word;
        if (mask >> i & 1)
            replay_add(replay, insn, operand, index * operand->scale, operand->size);
    }
}

/* Each run of elements that are side by side is one access. */
static void replay_masked(struct sky_replay *replay, struct replay_insn *insn)
{
    const struct sky_x86_effects *effects = insn->effects;
    const struct sky_x86_operand *operand = &effects->operands[0];
    uint64_t mask = replay_value(replay, insn) & UINT64_MAX >> (64 - effects->elements);
    if (effects->form == SKY_X86_GATHER) {
        replay_gather(replay, insn, mask);
        return;
    }
    if (effects->form == SKY_X86_PACKED && mask)
        mask = UINT64_MAX >> (64 - __builtin_popcountll(mask));
    while (mask) {
        uint64_t rest = mask & (mask + (mask & -mask));
        replay_add(replay, insn, operand, (uint64_t)__builtin_ctzll(mask) * operand->size,
                   (uint32_t)__builtin_popcountll(mask ^ rest) * operand->size);
        mask = rest;
    }
}

/* What xlat and the bit tests add to their operand's address. */
static uint64_t replay_offset(const struct sky_replay *replay,
                              const struct sky_x86_effects *effects)
{
    uint64_t value = replay->registers[effects->offset];
    if (effects->form == SKY_X86_TABLE)
        return (uint8_t)value;
    if (effects->form != SKY_X86_BIT)
        return 0;
    unsigned size = effects->operands[0].size, unused = 64 - 8 * size;
    return (uint64_t)((int64_t)(value << unused) >> unused >> 3) & ~(uint64_t)(size - 1);
}

unsigned sky_replay_insn(struct sky_replay *replay, const struct sky_x86_effects *effects,
                         uint64_t pc, uint64_t end)
{
    struct replay_insn insn = {.effects = effects, .pc = pc};
    uint64_t *registers = replay->registers;
    if (replay->known)
        replay_take_forget(replay, &pc);
    for (unsigned rest = sky_x86_step_known(&replay->known, effects); rest; rest &= rest - 1)
        registers[__builtin_ctz(rest)] = replay_value(replay, &insn);
    registers[SKY_X86_RIP] = end;

    if (effects->form >= SKY_X86_MASKED) {
        replay_masked(replay, &insn);
    } else {
        for (unsigned i = 0; i < effects->operand_count; i++)
            replay_add(replay, &insn, &effects->operands[i], replay_offset(replay, effects),
                       effects->operands[i].size);
    }

    if (effects->form == SKY_X86_REPEATED)
        replay_repeat(replay, &insn);
    else if (sky_x86_logged_after(effects) == SKY_X86_RSP)
        registers[SKY_X86_RSP] = replay_value(replay, &insn);
    if (effects->sum.to != SKY_X86_ZERO) {
        uint64_t sum = registers[effects->sum.from] + (uint64_t)effects->sum.amount;
        bool is_narrow = effects->sum.to == SKY_X86_FS && effects->address32;
        registers[effects->sum.to] = is_narrow ? (uint32_t)sum : sum;
    }
    return insn.accesses;
}
