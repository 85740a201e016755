#include "isa/isa.h"
#include "unit.h"

enum {
    AT = 0x1000,
    IF = SKY_INSN_CONDITIONAL,
    ANY = SKY_INSN_INDIRECT
};

#define CASE(bytes, branch, flags, target, text)                                                   \
    {                                                                                              \
        bytes, text,                                                                               \
        {                                                                                          \
            target, sizeof(bytes) - 1, SKY_BRANCH_##branch, flags                                  \
        }                                                                                          \
    }

static const struct {
    const char *bytes, *text;
    struct sky_insn insn;
} cases[] = {
    CASE("\x48\x8b\x05\x10\0\0\0", NONE, 0, 0, "mov rax, [0x1017]"),
    CASE("\xf3\xaa", NONE, 0, 0, "rep stosb"),
    CASE("\xcc", NONE, 0, 0, "int3"),
    CASE("\xcd\x03", NONE, 0, 0, "int 0x3"),
    CASE("\x0f\x0b", NONE, 0, 0, "ud2"),
    CASE("\xc6\xf8\x01", NONE, 0, 0, "xabort 0x1"),
    CASE("\x74\xfe", JUMP, IF, AT, "jz 0x1000"),
    CASE("\x0f\x8f\x10\0\0\0", JUMP, IF, AT + 0x16, "jnle 0x1016"),
    CASE("\xe3\x02", JUMP, IF, AT + 4, "jrcxz 0x1004"),
    CASE("\xe2\xfc", JUMP, IF, AT - 2, "loop 0xffe"),
    CASE("\xeb\x00", JUMP, 0, AT + 2, "jmp 0x1002"),
    CASE("\x3e\xff\xe0", JUMP, ANY, 0, "notrack jmp rax"),
    CASE("\xff\x25\0\0\0\0", JUMP, ANY, 0, "jmp [0x1006]"),
    CASE("\xc7\xf8\0\0\0\0", JUMP, ANY, 0, "xbegin 0x1006"),
    CASE("\x67\xe8\x01\0\0\0", CALL, 0, AT + 7, "call 0x1007"),
    CASE("\x41\xff\xd3", CALL, ANY, 0, "call r11"),
    CASE("\xc2\x08\0", RETURN, ANY, 0, "ret 0x8"),
    CASE("\x48\xcb", RETURN, ANY, 0, "ret far"),
    CASE("\x0f\x05", SYSCALL, 0, 0, "syscall"),
    CASE("\xcd\x80", SYSCALL, 0, 0, "int 0x80"),
    CASE("\x48\xcf", RESUME, ANY, 0, "iretq"),
    CASE("\x48\x0f\x07", RESUME, ANY, 0, "sysret"),
};

static void test_instructions(void **state)
{
    (void)state;
    const struct sky_isa *isa = sky_isa_find(SKY_ARCH_X86_64);
    for (size_t i = 0; i < SKY_COUNT_OF(cases); i++) {
        const uint8_t *bytes = (const uint8_t *)cases[i].bytes;
        const struct sky_insn *expected = &cases[i].insn;
        struct sky_insn insn;
        char text[64];
        sky_isa_disassemble(SKY_ARCH_X86_64, bytes, expected->size, AT, text, sizeof text);
        assert_string_equal(text, cases[i].text);
        assert_false(isa->decode(bytes, expected->size - 1, AT, &insn));
        assert_true(isa->decode(bytes, expected->size, AT, &insn));
        assert_int_equal(insn.size, expected->size);
        assert_int_equal(insn.branch, expected->branch);
        assert_int_equal(insn.flags, expected->flags);
        assert_int_equal(insn.target, expected->target);
    }
}

static void test_bytes_stand_in_for_assembly(void **state)
{
    (void)state;
    char text[64];
    sky_isa_disassemble(SKY_ARCH_X86_64, (const uint8_t *)"\x06\x07", 2, AT, text, sizeof text);
    assert_string_equal(text, ".byte 0x06, 0x07");
    sky_isa_disassemble(SKY_ARCH_UNKNOWN, (const uint8_t *)"\x06\x07", 2, AT, text, 9);
    assert_string_equal(text, ".byte 0x");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_instructions),
        cmocka_unit_test(test_bytes_stand_in_for_assembly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
