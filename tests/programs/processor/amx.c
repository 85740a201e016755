/* AMX tiles, which make the XSAVE area about 11 KB, survive new code and a signal. */
#include "check.h"

enum {
    REQUEST_PERMISSION = 0x1023,
    TILE_DATA = 18,
    ROWS = 16,
    ROW_BYTES = 64
};

void test(const char *argument UNUSED)
{
    if (syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) != 0)
        skip("no AMX");
    static const uint8_t shape[64] = {[0] = 1, [16] = ROW_BYTES, [48] = ROWS};
    uint8_t before[ROWS * ROW_BYTES];
    uint8_t after[ROWS * ROW_BYTES];
    for (size_t i = 0; i < sizeof before; i++)
        before[i] = (uint8_t)(i * 7 + i / 256);
    __asm__ volatile("ldtilecfg %0; tileloadd (%1, %2), %%tmm0" ::"m"(shape), "r"(before),
                     "r"((long)ROW_BYTES)
                     : "memory");
    handle(SIGUSR1, count_signal, 0);
    raise(SIGUSR1);
    __asm__ volatile("tilestored %%tmm0, (%0, %1); tilerelease" ::"r"(after), "r"((long)ROW_BYTES)
                     : "memory");
    CHECK(memcmp(before, after, sizeof before) == 0);
}
