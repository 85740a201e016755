/* The program sees only its own descriptors, may close them all, and may use up every one. */
#include "check.h"

static void use_the_tracer(void)
{
    join(start_thread(work));
    CHECK(run_child(work) == 0);
    uint8_t *code = map_pages(1, PROT_ALL);
    write_function(code, 1);
    CHECK(call(code) == 1);
    for (int i = 0; i < 50000; i++)
        work();
}

void test(const char *argument)
{
    for (int file = 0; file < 4096; file++)
        if (fcntl(file, F_GETFD) >= 0)
            dprintf(STDOUT_FILENO, "%d is open\n", file);
    if (argument)
        return;
    CHECK(close_range(3, ~0U, 0) == 0 && close(STDIN_FILENO) == 0);
    use_the_tracer();
    CHECK(dup(STDOUT_FILENO) == 0);
    CHECK(dup(STDOUT_FILENO) == 3);

    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){8, 8}) == 0);
    while (fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) >= 0)
        continue;
    use_the_tracer();
    exec_self("again");
}
