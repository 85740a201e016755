/* Vector, mask and x87 state survive new code, system calls and handlers that overwrite it all. */
#include "check.h"

#include <cpuid.h>

/* Everything that XSAVE covers but protection keys and AMX, which need permission. */
enum {
    COMPONENTS = 0xe7,
    LEGACY_REGISTERS = 32,
    LEGACY_END = 416,
    HEADER_END = 576
};

static uint8_t *wanted, *found, *other;
static unsigned area_size;

static void fill(uint8_t *area, int seed)
{
    __asm__ volatile("xsave64 (%0)" ::"r"(area), "a"(COMPONENTS), "d"(0) : "memory");
    for (unsigned i = LEGACY_REGISTERS; i < area_size; i++)
        if (i < LEGACY_END || i >= HEADER_END)
            area[i] = (uint8_t)(i * seed + (i >> 8));
    uint32_t enabled;
    __asm__("xgetbv" : "=a"(enabled) : "c"(0) : "rdx");
    area[512] = enabled & COMPONENTS;
    area[25] |= 0x60; /* MXCSR: round towards zero. */
}

static void overwrite(HANDLER_PARAMETERS)
{
    CHECK((__builtin_ia32_stmxcsr() & 0x6000) == 0);
    count_signal(number, info, context);
    __asm__ volatile("xrstor64 (%0)" ::"r"(other), "a"(COMPONENTS), "d"(0) : "memory");
}

/* Loads `wanted`, saves it back, runs `code` and a system call, and saves into `found`. */
static void round_trip(const void *code, int signal)
{
    long process = getpid();
    __asm__ volatile("mov %[all], %%eax; xrstor64 (%[wanted]); xsave64 (%[wanted]);"
                     "sub $128, %%rsp; call *%[code]; add $128, %%rsp;"
                     "mov %[kill], %%eax; syscall;"
                     "mov %[all], %%eax; xsave64 (%[found])"
                     :
                     : [wanted] "r"(wanted), [found] "r"(found), [code] "r"(code),
                       [all] "i"(COMPONENTS), [kill] "i"(SYS_kill), "D"(process), "S"(signal),
                       "d"(0)
                     : "rax", "rcx", "r11", "memory", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4",
                       "xmm5", "xmm6", "xmm7");
}

void test(const char *argument UNUSED)
{
    unsigned unused;
    if (!__builtin_cpu_supports("avx"))
        skip("no AVX");
    __cpuid_count(0xd, 0, unused, area_size, unused, unused);
    size_t pages = area_size / PAGE + 1;
    wanted = map_pages(pages, PROT_READ | PROT_WRITE);
    found = map_pages(pages, PROT_READ | PROT_WRITE);
    other = map_pages(pages, PROT_READ | PROT_WRITE);
    uint8_t *code = map_pages(1, PROT_ALL);
    fill(other, 5);
    handle(SIGUSR1, overwrite, 0);
    for (int round = 0; round < 20; round++) {
        write_function(code + round * 8, round);
        fill(wanted, 7 + 2 * round);
        memcpy(found, wanted, area_size);
        round_trip(code + round * 8, round % 2 ? SIGUSR1 : 0);
        CHECK(memcmp(wanted + 24, found + 24, LEGACY_END - 24) == 0);
        CHECK(memcmp(wanted + HEADER_END, found + HEADER_END, area_size - HEADER_END) == 0);
    }
    CHECK(signals_seen == 10);
}
