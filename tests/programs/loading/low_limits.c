/*
 * A program that limits its address space to 256 MiB, and its files to nothing much, still works.
 * Gaps: the tracer may not fit.
 */
#include "check.h"

enum {
    MIB = 1 << 20
};

static void use_memory(void)
{
    uint8_t *memory = map_pages(64 * MIB / PAGE, PROT_READ | PROT_WRITE);
    join(start_thread(work));
    CHECK(run_child(work) == 0 && munmap(memory, 64 * MIB) == 0);
    CHECK_FAILS(mmap(NULL, 1024 * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), ENOMEM);
}

void test(const char *argument)
{
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){256 * MIB, 256 * MIB}) == 0);
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){PAGE, PAGE}) == 0);
    use_memory();
    if (!argument)
        exec_self("again");
}
