/* After chroot into an empty folder, with no /proc, threads, children and new code still work. */
#include "check.h"

void test(const char *argument UNUSED)
{
    int library = function_file(5);
    if (geteuid() != 0 && unshare(CLONE_NEWUSER) != 0)
        skip("may not chroot");
    CHECK(chroot("files") == 0 && chdir("/") == 0);
    CHECK_FAILS(access("/proc", F_OK), ENOENT);
    join(start_thread(work));
    CHECK(run_child(work) == 0);
    CHECK(call(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, library, 0)) == 5);
}
