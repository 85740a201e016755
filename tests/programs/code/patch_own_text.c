/*
 * The program patches its own text: after mprotect, and through /proc/self/mem.
 * Check: counts text_pokes -ge 1
 * Check: lists_in_order "mov.*0x1111" poke "mov.*0x2222"
 */
#include "check.h"

extern uint8_t patched[];
__asm__(".text; patched: mov $0x1111, %eax; ret");

void test(const char *argument UNUSED)
{
    void *page = (void *)((uintptr_t)patched & -(uintptr_t)PAGE);
    CHECK(call(patched) == 0x1111 && mprotect(page, 2 * PAGE, PROT_ALL) == 0);
    write_function(patched, 0x2222);
    CHECK(mprotect(page, 2 * PAGE, PROT_READ | PROT_EXEC) == 0 && call(patched) == 0x2222);

    int memory = open("/proc/self/mem", O_RDWR);
    if (pwrite(memory, "\x33\x33", 2, (off_t)patched + 1) == 2)
        CHECK(call(patched) == 0x3333);
}
