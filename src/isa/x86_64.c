/* x86-64, through Zydis. */
#include <Zydis/Zydis.h>
#include <pthread.h>

#include "isa/isa.h"

static ZydisDecoder quick_decoder, full_decoder;
static ZydisFormatter formatter;
static pthread_once_t prepared = PTHREAD_ONCE_INIT;

static void x86_prepare(void)
{
    ZydisDecoderInit(&full_decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    quick_decoder = full_decoder;
    ZydisDecoderEnableMode(&quick_decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                              ZYDIS_PADDING_DISABLED);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_DISP_PADDING,
                              ZYDIS_PADDING_DISABLED);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED);
}

static enum sky_branch x86_branch(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
        return SKY_BRANCH_CALL;
    case ZYDIS_MNEMONIC_RET:
        return SKY_BRANCH_RETURN;
    case ZYDIS_MNEMONIC_JMP:
    case ZYDIS_MNEMONIC_XBEGIN:
        return SKY_BRANCH_JUMP;
    case ZYDIS_MNEMONIC_SYSCALL:
    case ZYDIS_MNEMONIC_SYSENTER:
        return SKY_BRANCH_SYSCALL;
    case ZYDIS_MNEMONIC_INT:
        return decoded->raw.imm[0].value.u == 0x80 ? SKY_BRANCH_SYSCALL : SKY_BRANCH_NONE;
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
    case ZYDIS_MNEMONIC_SYSRET:
    case ZYDIS_MNEMONIC_SYSEXIT:
        return SKY_BRANCH_RESUME;
    default: /* what else has a relative immediate is jcc, jrcxz or loop */
        return decoded->raw.imm[0].is_relative ? SKY_BRANCH_JUMP : SKY_BRANCH_NONE;
    }
}

static bool x86_decode(const uint8_t *bytes, size_t size, uint64_t address, struct sky_insn *insn)
{
    ZydisDecodedInstruction decoded;
    pthread_once(&prepared, x86_prepare);
    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&quick_decoder, NULL, bytes, size, &decoded)))
        return false;
    *insn = (struct sky_insn){.size = decoded.length, .branch = x86_branch(&decoded)};
    if (insn->branch == SKY_BRANCH_NONE || insn->branch == SKY_BRANCH_SYSCALL)
        return true;
    if (!decoded.raw.imm[0].is_relative || decoded.mnemonic == ZYDIS_MNEMONIC_XBEGIN) {
        insn->flags = SKY_INSN_INDIRECT;
        return true;
    }
    insn->target = address + decoded.length + decoded.raw.imm[0].value.s;
    if (decoded.mnemonic != ZYDIS_MNEMONIC_JMP && decoded.mnemonic != ZYDIS_MNEMONIC_CALL)
        insn->flags = SKY_INSN_CONDITIONAL;
    return true;
}

static bool x86_disassemble(const uint8_t *bytes, size_t size, uint64_t address, char *text,
                            size_t text_size)
{
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    pthread_once(&prepared, x86_prepare);
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&full_decoder, bytes, size, &decoded, operands)) &&
           ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &decoded, operands,
                                                        decoded.operand_count_visible, text,
                                                        text_size, address, NULL));
}

const struct sky_isa sky_isa_x86_64 = {
    .arch = SKY_ARCH_X86_64,
    .decode = x86_decode,
    .disassemble = x86_disassemble,
};
