/*
 * ChampSim tells the kinds of branch apart by which of three registers they read and write, so a
 * branch gets exactly the ones that it expects:
 *
 *                    writes    reads
 *     jump           ip        (indirect: another register)
 *     conditional    ip        ip, flags
 *     call           ip, sp    ip, sp (indirect: and another register)
 *     return         ip, sp    sp
 */
#include "export/champsim/record.h"

#include <Zydis/Zydis.h>
#include <string.h>

#include "base/util.h"

/* The general registers and the three special ones are numbered as Pin does. */
enum {
    REGISTER_SP = 6,
    REGISTER_R8 = 11,
    REGISTER_FLAGS = 25,
    REGISTER_IP = 26,
    REGISTER_TARGET = 27, /* stands in where an indirect branch reads no other */
    REGISTER_VECTOR = 32,
    REGISTER_MASK = 64,
    REGISTER_X87 = 72,
};

static uint8_t record_register(ZydisRegister name)
{
    static const uint8_t legacy[] = {10, 9, 8, 7, REGISTER_SP, 5, 4, 3}; /* rax, rcx, ... rdi */
    switch (ZydisRegisterGetClass(name)) {
    case ZYDIS_REGCLASS_GPR8:
    case ZYDIS_REGCLASS_GPR16:
    case ZYDIS_REGCLASS_GPR32:
    case ZYDIS_REGCLASS_GPR64: {
        name = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
        unsigned id = name - ZYDIS_REGISTER_RAX;
        return id < SKY_COUNT_OF(legacy) ? legacy[id] : REGISTER_R8 + id - SKY_COUNT_OF(legacy);
    }
    case ZYDIS_REGCLASS_XMM:
    case ZYDIS_REGCLASS_YMM:
    case ZYDIS_REGCLASS_ZMM:
        return REGISTER_VECTOR + ZydisRegisterGetId(name);
    case ZYDIS_REGCLASS_MASK:
        return REGISTER_MASK + ZydisRegisterGetId(name);
    case ZYDIS_REGCLASS_X87:
    case ZYDIS_REGCLASS_MMX:
        return REGISTER_X87 + ZydisRegisterGetId(name);
    case ZYDIS_REGCLASS_FLAGS:
        return REGISTER_FLAGS;
    default:
        return 0;
    }
}

/* What does not fit is dropped; Zydis lists the explicit operands first. */
static void record_add(uint8_t *slots, size_t count, uint8_t number)
{
    uint8_t *free_slot = memchr(slots, 0, count);
    if (free_slot && !memchr(slots, number, count))
        *free_slot = number;
}

static void record_read(struct champsim_operation *operation, uint8_t number)
{
    record_add(operation->sources, sizeof operation->sources, number);
}

static void record_write(struct champsim_operation *operation, uint8_t number)
{
    record_add(operation->destinations, sizeof operation->destinations, number);
}

static struct champsim_operation record_operands(const ZydisDecodedInstruction *decoded,
                                                 const ZydisDecodedOperand *operands)
{
    struct champsim_operation operation = {0};
    if (decoded->mnemonic == ZYDIS_MNEMONIC_NOP)
        return operation;
    for (unsigned i = 0; i < decoded->operand_count; i++) {
        const ZydisDecodedOperand *operand = &operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
            record_read(&operation, record_register(operand->mem.base));
            record_read(&operation, record_register(operand->mem.index));
        }
        bool is_absent_mask = operand->encoding == ZYDIS_OPERAND_ENCODING_MASK &&
                              operand->reg.value == ZYDIS_REGISTER_K0;
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER || is_absent_mask)
            continue;
        /* A register that may keep its value, as after cmov, is an input too. */
        if (operand->actions & (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE))
            record_read(&operation, record_register(operand->reg.value));
        if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            record_write(&operation, record_register(operand->reg.value));
    }
    return operation;
}

static void record_read_target(struct champsim_operation *branch,
                               const struct champsim_operation *operands)
{
    bool found = false;
    for (size_t i = 0; i < sizeof operands->sources; i++) {
        uint8_t number = operands->sources[i];
        if (number && number != REGISTER_SP && number != REGISTER_FLAGS) {
            record_read(branch, number);
            found = true;
        }
    }
    if (!found)
        record_read(branch, REGISTER_TARGET);
}

static struct champsim_operation record_branch(const struct sky_insn *insn,
                                               const struct champsim_operation *operands)
{
    struct champsim_operation branch = {.is_branch = 1, .destinations = {REGISTER_IP}};
    bool is_conditional = insn->flags & SKY_INSN_CONDITIONAL;
    if (is_conditional || insn->branch == SKY_BRANCH_CALL)
        record_read(&branch, REGISTER_IP);
    if (is_conditional)
        record_read(&branch, REGISTER_FLAGS);
    if (insn->branch == SKY_BRANCH_CALL || insn->branch == SKY_BRANCH_RETURN) {
        record_read(&branch, REGISTER_SP);
        record_write(&branch, REGISTER_SP);
    }
    if ((insn->flags & SKY_INSN_INDIRECT) && insn->branch != SKY_BRANCH_RETURN)
        record_read_target(&branch, operands);
    return branch;
}

void champsim_describe(const struct sky_insn *insn, const ZydisDecodedInstruction *decoded,
                       const ZydisDecodedOperand *operands, void *item)
{
    struct champsim_operation *operation = item;
    *operation = record_operands(decoded, operands);
    if (insn->branch != SKY_BRANCH_NONE && insn->branch != SKY_BRANCH_SYSCALL)
        *operation = record_branch(insn, operation);
}
