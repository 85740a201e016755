/* Serves requests from a hash table. A few of them are far slower than the rest. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

static uint32_t *slots;
static size_t capacity, used;

NOINLINE static uint32_t *find_slot(uint32_t key)
{
    size_t at = (key * 0x9e3779b97f4a7c15U >> 32) % capacity;
    while (slots[at] && slots[at] != key)
        at = (at + 1) % capacity;
    return &slots[at];
}

NOINLINE static void grow_table(void)
{
    uint32_t *old = slots;
    size_t old_capacity = capacity;
    capacity = capacity ? 8 * capacity : 64;
    if (!(slots = calloc(capacity, sizeof *slots)))
        abort();
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i])
            *find_slot(old[i]) = old[i];
    free(old);
}

NOINLINE static void handle_request(uint32_t session)
{
    if (2 * used >= capacity)
        grow_table();
    uint32_t *slot = find_slot(session);
    used += !*slot;
    *slot = session;
}

int main(void)
{
    for (uint32_t request = 1; request <= 20000; request++)
        handle_request(request * 7919);
    printf("%zu sessions\n", used);
    return 0;
}
