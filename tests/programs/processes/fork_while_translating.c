/* One thread forks while another keeps running new code; each child runs new code too. */
#include "check.h"

enum {
    FUNCTIONS = 40000,
    SPACING = 8
};

static uint8_t *code;
static volatile int reached;

static void run_new_code(void)
{
    for (; reached < FUNCTIONS; reached++)
        CHECK(call(code + reached * SPACING) == reached);
}

static void run_nearby_code(void)
{
    for (int i = reached - 5; i < reached + 5; i++)
        CHECK(i < 0 || i >= FUNCTIONS || call(code + i * SPACING) == i);
}

void test(const char *argument UNUSED)
{
    size_t pages = FUNCTIONS * SPACING / PAGE + 1;
    code = map_pages(pages, PROT_READ | PROT_WRITE);
    for (int i = 0; i < FUNCTIONS; i++)
        write_function(code + i * SPACING, i);
    CHECK(mprotect(code, pages * PAGE, PROT_READ | PROT_EXEC) == 0);
    pthread_t thread = start_thread(run_new_code);
    for (int i = 0; i < 30; i++)
        CHECK(run_child(run_nearby_code) == 0);
    join(thread);
}
