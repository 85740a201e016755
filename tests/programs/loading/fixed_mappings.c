/* Addresses that are free natively are free: low, 32-bit, huge and hinted mappings all succeed. */
#include "check.h"

static void use(uintptr_t address, size_t size, int flags)
{
    flags |= MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    uint8_t *start = mmap((void *)address, size, PROT_NONE, flags, -1, 0);
    CHECK(start != MAP_FAILED && (!address || start == (void *)address));
    uint8_t *last = start + size - PAGE;
    CHECK(mprotect(last, PAGE, PROT_ALL) == 0);
    write_function(last, 9);
    CHECK(call(last) == 9 && munmap(start, size) == 0);
    work();
}

void test(const char *argument UNUSED)
{
    use(0x1000000, 1UL << 32, MAP_FIXED_NOREPLACE);
    use(0, 1 << 28, MAP_32BIT);
    use(0xc000000000, 1 << 26, MAP_FIXED); /* Go's heap. */
    use(0x800000000, 1 << 30, 0);          /* The JVM's class archive. */
    use(0, 1UL << 40, 0);
}
