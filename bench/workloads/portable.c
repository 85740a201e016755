/* A benchmark that needs only the C library: sorts, hashes and formats for ROUNDS rounds. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WORDS = 20000,
    SLOTS = 1 << 16
};

static char words[WORDS][16];
static const char *table[SLOTS];

static int compare(const void *a, const void *b)
{
    return strcmp(a, b);
}

static int insert(const char *word)
{
    unsigned hash = 0;
    for (const char *at = word; *at; at++)
        hash = (hash ^ *at) * 16777619;
    for (hash %= SLOTS; table[hash]; hash = (hash + 1) % SLOTS)
        if (strcmp(table[hash], word) == 0)
            return 0;
    table[hash] = word;
    return 1;
}

int main(int argc, char **argv)
{
    unsigned seed = 1;
    long distinct = 0;
    for (long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1; rounds > 0; rounds--) {
        for (int i = 0; i < WORDS; i++)
            snprintf(words[i], sizeof *words, "w%u", (seed = seed * 1103515245 + 12345) >> 16);
        qsort(words, WORDS, sizeof *words, compare);
        memset(table, 0, sizeof table);
        for (int i = 0; i < WORDS; i++)
            distinct += insert(words[i]);
    }
    printf("%ld\n", distinct);
    return 0;
}
