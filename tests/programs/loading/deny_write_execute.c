/*
 * Under PR_SET_MDWE, which hardened services use, no memory may become executable.
 * Gaps: the tracer needs memory for its code.
 */
#include "check.h"

enum {
    SET_MDWE = 65,
    REFUSE_EXEC_GAIN = 1
};

void test(const char *argument)
{
    if (prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0) != 0)
        skip("no PR_SET_MDWE");
    CHECK_FAILS(mprotect(map_pages(1, PROT_READ), PAGE, PROT_EXEC), EACCES);
    CHECK(call(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, function_file(1), 0)) == 1);
    join(start_thread(work));
    CHECK(run_child(work) == 0);
    if (!argument)
        exec_self("again");
}
