/*
 * One thread patches a jump that another is spinning on, as JITs do to leave compiled code.
 * Check: counts text_pokes -ge 1
 */
#include "check.h"

enum {
    ROUNDS = 20,
    SPIN_OFFSET = 5
};

static uint8_t *code;
static volatile int entered;

static void spin_in_each(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        ((void (*)(volatile int *))(code + round * 64))(&entered);
        work();
    }
}

void test(const char *argument UNUSED)
{
    /* incl (%rdi); 1: pause; jmp 1b; ret */
    const uint8_t spin[] = {0xff, 0x07, 0xf3, 0x90, 0xeb, 0xfc, 0xc3};
    code = map_pages(1, PROT_ALL);
    for (int round = 0; round < ROUNDS; round++)
        memcpy(code + round * 64, spin, sizeof spin);
    pthread_t thread = start_thread(spin_in_each);
    for (int round = 0; round < ROUNDS; round++) {
        while (entered <= round)
            usleep(100);
        usleep(500);
        ((volatile uint8_t *)code)[round * 64 + SPIN_OFFSET] = 0;
    }
    join(thread);
}
