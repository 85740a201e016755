#include "symbols/kallsyms.h"

#include <stdio.h>
#include <string.h>

enum {
    /* Keeps the last function of a module from claiming the gap up to the next module. */
    MAX_FUNCTION_SIZE = 1 << 18
};

/* Reads "ffffffff81000000 T name\t[module]". Data is kept without a name, to end functions. */
static int add_line(struct sky_kallsyms *table, const char *line)
{
    char *rest;
    struct sky_name symbol = {.start = strtoull(line, &rest, 16)};

    if (symbol.start == 0 || strnlen(rest, 4) < 4 || rest[0] != ' ' || rest[2] != ' ')
        return 0;
    if (strchr("tTwW", rest[1])) {
        symbol.text = sky_arena_copy(&table->storage, rest + 3, strcspn(rest + 3, " \t\r\n"));
        if (!symbol.text)
            return sky_fail_nomem();
        if (strcmp(symbol.text, "_text") == 0)
            table->text_start = symbol.start;
    }
    return SKY_VEC_PUSH(&table->functions, symbol);
}

/* Of the names of one address, the last is the one to keep: the one with fewest underscores. */
static int compare_symbols(const void *left, const void *right)
{
    const struct sky_name *a = left;
    const struct sky_name *b = right;

    if (a->start != b->start)
        return SKY_COMPARE(a->start, b->start);
    if (!a->text || !b->text)
        return SKY_COMPARE(!b->text, !a->text);

    int order = SKY_COMPARE(strspn(b->text, "_"), strspn(a->text, "_"));

    return order ? order : strcmp(b->text, a->text);
}

static void keep_functions(struct sky_kallsyms *table)
{
    struct sky_name *symbols = table->functions.items;
    size_t count = table->functions.count;

    table->functions.count = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t next = i + 1 < count ? symbols[i + 1].start : UINT64_MAX;

        symbols[i].size = SKY_MIN(next - symbols[i].start, MAX_FUNCTION_SIZE);
        if (symbols[i].text && symbols[i].size > 0)
            symbols[table->functions.count++] = symbols[i];
    }
}

int sky_kallsyms_read(struct sky_kallsyms *table, const char *path)
{
    FILE *file = fopen(path, "re");
    char *line = NULL;
    size_t capacity = 0;
    int result = 0;

    if (!file)
        return sky_fail_errno("cannot open %s", path);
    while (result == 0 && getline(&line, &capacity, file) > 0)
        result = add_line(table, line);
    free(line);
    fclose(file);
    SKY_VEC_SORT(&table->functions, compare_symbols);
    keep_functions(table);
    return result;
}

static int compare_address(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct sky_name *function = item;

    return address < function->start ? -1 : address - function->start >= function->size;
}

const struct sky_name *sky_kallsyms_find(const struct sky_kallsyms *table, uint64_t address)
{
    if (table->functions.count == 0)
        return NULL;
    return bsearch(&address, table->functions.items, table->functions.count,
                   sizeof(struct sky_name), compare_address);
}

void sky_kallsyms_free(struct sky_kallsyms *table)
{
    SKY_VEC_FREE(&table->functions);
    sky_arena_free(&table->storage);
}
