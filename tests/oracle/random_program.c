/*
 * Prints the assembly of a random program: random_program SEED fixed|pie
 *
 * Its branches depend on its data and it prints a digest of its state, so a register, flag or
 * byte that a tracer disturbs shows in both its output and its path. It always ends, because
 * loops are counted and functions call only earlier ones. random_runtime.s holds the fixed part.
 */
#include "random_forms.h"

#include "base/util.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PICK(array) ((array)[below(SKY_COUNT_OF(array))])

enum {
    FUNCTIONS = 12,
    STATEMENTS_PER_FUNCTION = 24,
    DEEPEST_NESTING = 3,
    MOST_ITERATIONS = 4,
    /* A function stops calling others once it may run this many statements. */
    COST_LIMIT = 2500,
    DATA_SIZE = 2048,
};

enum {
    RCX = 1,
    RSP = 4,
    R10 = 10,
    R11 = 11,
    REGISTERS = 16
};

static const char *const register_names[][REGISTERS] = {
    {"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13",
     "r14", "r15"},
    {"eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi", "r8d", "r9d", "r10d", "r11d", "r12d",
     "r13d", "r14d", "r15d"},
    {"ax", "cx", "dx", "bx", "sp", "bp", "si", "di", "r8w", "r9w", "r10w", "r11w", "r12w", "r13w",
     "r14w", "r15w"},
    {"al", "cl", "dl", "bl", "spl", "bpl", "sil", "dil", "r8b", "r9b", "r10b", "r11b", "r12b",
     "r13b", "r14b", "r15b"},
};
static const char widths[] = "qdwb";
static const char *const operations[] = {"add", "add", "adc", "sub", "sbb",
                                         "xor", "xor", "cmp", "or",  "and"};
static const char *const shifts[] = {"rol", "ror", "rcl", "rcr", "shl", "sar"};
static const char *const conditions[] = {"o", "no", "b", "ae", "e", "ne", "be", "a",
                                         "s", "ns", "p", "np", "l", "ge", "le", "g"};
static const int red_zone_slots[] = {-8, -16, -64, -128};

struct statement {
    unsigned id;
    unsigned depth;
    unsigned runs; /* At most, in one call of its function. */
    unsigned registers[4];
    char memory[64];
};

static uint64_t random_state;
static unsigned available;
static unsigned current_function;
static unsigned cost[FUNCTIONS];

static unsigned below(size_t limit)
{
    return (unsigned)(sky_random(&random_state) % limit);
}

/* Half of the time one that a translator is likely to borrow; never the stack pointer. */
static unsigned pick_register(unsigned taken)
{
    static const unsigned favourites[] = {R11, R11, R10, R10, RCX};
    for (;;) {
        unsigned number = below(2) ? PICK(favourites) : below(REGISTERS);
        if (number != RSP && !(taken >> number & 1))
            return number;
    }
}

/* Chooses the statement's memory operand, and prints what makes its registers valid. */
static void prepare_memory(struct statement *statement, int modes)
{
    char *text = statement->memory;
    size_t size = sizeof statement->memory;
    unsigned base = pick_register(0);
    const char *base_name = register_names[0][base];
    const char *index_name = register_names[0][pick_register(1U << base)];
    unsigned offset = below(DATA_SIZE / 2);
    switch (below(modes)) {
    case 0:
        snprintf(text, size, "data+%u(%%rip)", offset);
        break;
    case 1:
        printf("lea data+%u(%%rip),%%%s\n", offset, base_name);
        snprintf(text, size, "%u(%%%s)", below(3) * 100, base_name);
        break;
    case 2:
        printf("lea data+%u(%%rip),%%%s;mov $%u,%%%s\n", offset, base_name, below(64), index_name);
        snprintf(text, size, "(%%%s,%%%s,%u)", base_name, index_name, 1U << below(4));
        break;
    default:
        snprintf(text, size, "%d(%%rsp)", PICK(red_zone_slots));
    }
}

static void print_callee(const struct statement *statement)
{
    unsigned callee = below(current_function);
    while (callee > 0 && cost[callee] * statement->runs > COST_LIMIT)
        callee--;
    cost[current_function] += cost[callee] * statement->runs;
    printf("f%u", callee);
}

static void print_block(unsigned statements, unsigned depth, unsigned runs);

/* Prints the placeholder whose letter is at `text`, and returns its last character. */
static const char *print_placeholder(const char *text, const struct statement *statement)
{
    const char *width = strchr(widths, *text);
    if (width) {
        printf("%%%s", register_names[width - widths][statement->registers[*++text - '0']]);
        return text;
    }
    switch (*text) {
    case 'x':
    case 'y':
    case 'z':
        printf("%%%cmm%u", *text, below(*text == 'z' ? 32 : 16));
        break;
    case 'k':
        printf("%%k%u", 1 + below(7));
        break;
    case 'm':
    case 'v':
        fputs(statement->memory, stdout);
        break;
    case 'r':
        printf("data+%u(%%rip)", 8 + below(DATA_SIZE / 2));
        break;
    case 'i':
    case 's':
        printf("%u", below(*text == 'i' ? INT32_MAX : 64));
        break;
    case 'o':
        fputs(PICK(operations), stdout);
        break;
    case 'h':
        fputs(PICK(shifts), stdout);
        break;
    case 'c':
        fputs(PICK(conditions), stdout);
        break;
    case 'L':
        printf(".L%u_%c", statement->id, *++text);
        break;
    case 'n':
        printf("variable%u(%%rip)", statement->id);
        break;
    case 'B':
        putchar('\n');
        print_block(1 + below(4), statement->depth + 1, statement->runs);
        break;
    case 'F':
        print_callee(statement);
        break;
    default:
        abort();
    }
    return text;
}

static const char *pick_form(unsigned depth)
{
    enum {
        HEAVIEST = 30
    };
    unsigned allowed = available;
    if (depth < DEEPEST_NESTING)
        allowed |= NEEDS_NESTING;
    if (current_function > 0 && cost[current_function] < COST_LIMIT)
        allowed |= NEEDS_CALLEE;
    for (;;) {
        const struct form *form = &forms[below(form_count)];
        if (!(form->needs & ~allowed) && below(HEAVIEST) < form->weight)
            return form->text;
    }
}

static void print_statement(unsigned depth, unsigned runs)
{
    static unsigned next_id;
    struct statement statement = {.id = next_id++, .depth = depth, .runs = runs};
    const char *text = pick_form(depth);
    unsigned taken = 0;
    for (int i = 0; i < 4; i++) {
        statement.registers[i] = pick_register(i < 3 ? taken : 0);
        taken |= 1U << statement.registers[i];
    }
    if (strstr(text, "@n")) {
        unsigned iterations = 1 + below(MOST_ITERATIONS);
        printf(".lcomm variable%u,8;movq $%u,variable%u(%%rip)\n", statement.id, iterations,
               statement.id);
        statement.runs *= iterations;
    }
    if (strstr(text, "@m") || strstr(text, "@v"))
        prepare_memory(&statement, strstr(text, "@m") ? 4 : 3);
    cost[current_function] += statement.runs;
    for (; *text; text++) {
        if (*text == '@')
            text = print_placeholder(text + 1, &statement);
        else
            putchar(*text);
    }
    putchar('\n');
}

static void print_block(unsigned statements, unsigned depth, unsigned runs)
{
    while (statements--)
        print_statement(depth, runs);
}

static void print_function(void)
{
    printf("f%u:\n", current_function);
    for (size_t i = 0; i < SKY_COUNT_OF(red_zone_slots); i++)
        printf("mov %%%s,%d(%%rsp)\n", register_names[0][pick_register(0)], red_zone_slots[i]);
    print_block(STATEMENTS_PER_FUNCTION, 0, 1);
    puts("ret");
}

/* Some seeds leave out faults and GS, so that a failure there does not hide everything else. */
static unsigned features(uint64_t seed, const char *linking)
{
    return (seed % 3 != 0 ? NEEDS_FAULTS : 0) | (seed % 5 == 4 ? NEEDS_GS : 0) |
           (strcmp(linking, "fixed") == 0 ? NEEDS_LOW_ADDRESSES : 0) |
           (__builtin_cpu_supports("bmi2") ? NEEDS_BMI : 0) |
           (__builtin_cpu_supports("avx2") ? NEEDS_AVX2 : 0) |
           (__builtin_cpu_supports("avx512bw") ? NEEDS_AVX512 : 0);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: random_program SEED fixed|pie\n", stderr);
        return 2;
    }
    random_state = strtoull(argv[1], NULL, 10);
    available = features(random_state, argv[2]);
    printf("USES_GS=%d;USES_AVX2=%d;USES_AVX512=%d\n", !!(available & NEEDS_GS),
           !!(available & NEEDS_AVX2), !!(available & NEEDS_AVX512));
    puts(".include \"random_runtime.s\"\n.data;.balign 64;data:");
    for (int i = 0; i < DATA_SIZE + 64; i += 2)
        printf(".short %u\n", below(1 << 16));
    puts("data_end:.text");
    for (current_function = 0; current_function < FUNCTIONS; current_function++)
        print_function();
    puts("round:");
    for (unsigned i = 0; i < FUNCTIONS; i++)
        printf("call f%u\n", i);
    puts("ret;text_end:");
    return fflush(stdout) != 0;
}
