/*
 * Stores to data in a page of code are not pokes, and need not be slow.
 * Check: counts text_pokes -eq 0
 */
#include "check.h"

static uint8_t *code;

static void count_up(void)
{
    for (int i = 0; i < 200000; i++) {
        __atomic_fetch_add((int *)(code + 2048), 1, __ATOMIC_RELAXED);
        CHECK(call(code) == 7);
    }
}

void test(const char *argument UNUSED)
{
    code = map_pages(1, PROT_ALL);
    write_function(code, 7);
    pthread_t thread = start_thread(count_up);
    count_up();
    join(thread);
    CHECK(*(int *)(code + 2048) == 400000);
}
