#include "unit.h"

#include <dlfcn.h>
#include <link.h>

#include "analysis/hist/change.h"
#include "symbols/jit.h"
#include "symbols/namer.h"
#include "symbols/names.h"
#include "symbols/syscalls.h"

static void symbols_demangle(void **state)
{
    (void)state;
    char name[SKY_LONGEST_NAME];
    assert_string_equal(sky_demangle("_ZN2ns3Foo3barEi", true, name), "ns::Foo::bar(int)");
    assert_string_equal(sky_demangle("_Znwm@plt", true, name), "operator new(unsigned long)@plt");
    assert_string_equal(sky_demangle("_ZN4core3fmt5write17h0123456789abcdefE", true, name),
                        "core::fmt::write");
    assert_string_equal(sky_demangle("_RNvC4demo4main", true, name), "demo::main");
    assert_string_equal(sky_demangle("_Znonsense", true, name), "_Znonsense");
}

/* Each parameter is a template of the one before it, twice: 2^30 copies in all. */
static void a_symbol_that_explodes_stays_mangled(void **state)
{
    (void)state;
    struct sky_out symbol = {0};
    char name[SKY_LONGEST_NAME];
    sky_out_text(&symbol, "_Z1f1AIiiE");
    for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRST"; *digit; digit++)
        sky_out_printf(&symbol, "S_IS%c_S%c_E", *digit, *digit);
    const char *text = sky_out_string(&symbol);
    assert_ptr_equal(sky_demangle(text, true, name), text);
    sky_out_discard(&symbol);
}

static void names_match_as_typed(void **state)
{
    (void)state;
    assert_true(sky_name_matches("_ZN2ns3Foo3barEi", NULL, "ns::Foo::bar"));
    assert_true(sky_name_matches("_ZN2ns3Foo3barEi", NULL, "ns::Foo::bar(int)"));
    assert_true(sky_name_matches("_ZN2ns3Foo3barEi", NULL, "*::bar"));
    assert_true(sky_name_matches("_ZN3FooD1Ev", NULL, "Foo::~Foo"));
    assert_true(sky_name_matches("_ZN3FooixEi", NULL, "Foo::operator[]"));
    assert_true(sky_name_matches("parse.constprop.0", NULL, "parse"));
    assert_false(sky_name_matches("parser", NULL, "parse"));
    assert_false(sky_name_matches("main.work", NULL, "main"));
    assert_false(sky_name_matches("puts@plt", NULL, "puts"));
}

static void system_calls_have_names(void **state)
{
    (void)state;
    assert_string_equal(sky_syscall_name(SKY_ARCH_X86_64, 231), "exit_group");
    assert_string_equal(sky_syscall_name(SKY_ARCH_AARCH64, 222), "mmap");
    assert_string_equal(sky_syscall_name(SKY_ARCH_RISCV64, 80), "fstat");
    assert_null(sky_syscall_name(SKY_ARCH_X86_64, 1 << 16));
    assert_int_equal(sky_syscall_arguments("write"), 3);
    assert_int_equal(sky_syscall_arguments("mmap"), 6);
}

static int keep_function(void *context, const struct sky_elf_function *function)
{
    *(struct sky_elf_function *)context = *function;
    return 0;
}

static void functions_are_where_the_dynamic_linker_finds_them(void **state)
{
    (void)state;
    Dl_info info;
    const ElfW(Sym) * symbol;
    assert_true(
        dladdr1(dlsym(RTLD_DEFAULT, "getopt_long"), &info, (void **)&symbol, RTLD_DL_SYMENT));
    struct sky_elf *elf;
    struct sky_elf_function function;
    assert_ok(sky_elf_open(info.dli_fname, &elf));
    assert_int_equal(sky_elf_find_function(elf, "getopt_long", keep_function, &function), 1);
    assert_int_equal(function.start, symbol->st_value);
    assert_ok(sky_elf_function_at(elf, symbol->st_value + symbol->st_size - 1, &function));
    assert_string_equal(function.symbol, "getopt_long");
    assert_int_equal(function.size, symbol->st_size);
    sky_elf_close(elf);
}

static void assert_named(struct sky_symbols *symbols, uint64_t address, const char *expected)
{
    struct sky_location location;
    struct sky_out text = {0};
    assert_ok(sky_symbols_locate(symbols, 0, 0, address, &location));
    size_t width = sky_out_location(&text, &location);
    assert_string_equal(sky_out_string(&text), expected);
    assert_int_equal(width, strlen(expected));
    sky_out_discard(&text);
}

static void jit_files_name_their_code(void **state)
{
    (void)state;
    const char *path = unit_path("jit.sky");
    struct sky_jit_reader reader = {0};
    assert_ok(sky_writer_create(path, &reader.writer));
    assert_ok(sky_writer_add_space(reader.writer,
                                   &(struct sky_space){.process = SKY_NONE, .parent = SKY_NONE}));
    for (int expected = 2; expected >= 0; expected -= 2) {
        assert_int_equal(sky_jit_read_map(&reader, TESTS_DIR "/fuzz/seeds/jit/map"), expected);
        assert_int_equal(sky_jit_read_dump(&reader, TESTS_DIR "/fuzz/seeds/jit/dump"), expected);
    }
    assert_ok(sky_writer_close(reader.writer, NULL));

    struct sky_query query;
    assert_ok(sky_query_open(&query, path, NULL));
    assert_named(query.symbols, 0x7f000000101f, "LazyCompile:*f a.js:1+0x1f");
    assert_named(query.symbols, 0x7f0000001020, "[anon]+0x7f0000001020");
    assert_named(query.symbols, 0x7f0000002000, "g");
    assert_named(query.symbols, 0x1000, "moved");
    assert_named(query.symbols, 0x2000, "moved");
    sky_query_close(&query);
}

static void a_baseline_names_what_grew(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "{\"instructions\": 1000, \"rows\": [{\"name\": \"grew\", \"module\": \"old\", \"count\": "
        "400},"
        "{\"name\": \"shrank\", \"module\": \"old\", \"count\": 600}]}",
        "{\"instructions\": 1010, \"rows\": [{\"name\": \"grew\", \"module\": \"new\", \"count\": "
        "500},"
        "{\"name\": \"shrank\", \"module\": \"new\", \"count\": 510}]}",
    };
    struct sky_hist hists[2];
    struct sky_out report = {0};
    for (int i = 0; i < 2; i++)
        assert_ok(sky_hist_parse("text", texts[i], strlen(texts[i]), &hists[i]));
    assert_int_equal(sky_check_baseline(&hists[0], &hists[1], 0.01, &report), 0);
    assert_int_equal(sky_check_baseline(&hists[1], &hists[0], 0, &report), 0);
    assert_null(strstr(sky_out_string(&report), "grew"));
    assert_int_equal(sky_check_baseline(&hists[0], &hists[1], 0.009, &report), 1);
    assert_non_null(strstr(sky_out_string(&report), "+25.00%  grew"));
    assert_null(strstr(sky_out_string(&report), "shrank"));
    sky_out_discard(&report);
    sky_hist_free(&hists[0]);
    sky_hist_free(&hists[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(symbols_demangle),
        cmocka_unit_test(a_symbol_that_explodes_stays_mangled),
        cmocka_unit_test(names_match_as_typed),
        cmocka_unit_test(system_calls_have_names),
        cmocka_unit_test(functions_are_where_the_dynamic_linker_finds_them),
        cmocka_unit_test(jit_files_name_their_code),
        cmocka_unit_test(a_baseline_names_what_grew),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
