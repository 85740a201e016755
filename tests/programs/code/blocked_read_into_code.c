/* A read into a page is already waiting when code in that page first runs. */
#include "check.h"

static uint8_t *code;
static int ends[2];

static void run_then_write(void)
{
    wait_until_blocked_in(getpid(), SYS_read);
    CHECK(call(code) == 1 && write(ends[1], "\2", 1) == 1);
}

void test(const char *argument UNUSED)
{
    code = map_pages(1, PROT_ALL);
    write_function(code, 1);
    CHECK(pipe(ends) == 0);
    pthread_t thread = start_thread(run_then_write);
    CHECK(read(ends[0], code + 1, 1) == 1 && call(code) == 2);
    join(thread);
}
