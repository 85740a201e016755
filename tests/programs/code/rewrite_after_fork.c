/* Parent and child each rewrite their own copy of code that ran before the fork. */
#include "check.h"

static uint8_t *code;

static void rewrite(void)
{
    CHECK(call(code) == 1);
    /* Another shape, so that decoding with the wrong bytes would lose the path. */
    const uint8_t branchy[] = {0x31, 0xc0, 0x74, 0x00, 0x75, 0x00, 0xc3};
    memcpy(code, branchy, sizeof branchy);
    CHECK(call(code) == 0);
    work();
}

void test(const char *argument UNUSED)
{
    code = map_pages(1, PROT_ALL);
    write_function(code, 1);
    CHECK(call(code) == 1 && run_child(rewrite) == 0);
    pid_t child = start_child(rewrite);
    write_function(code, 2);
    CHECK(call(code) == 2 && status_of(child) == 0);
}
