/*
 * A program that sets the trap flag gets one SIGTRAP after each of its own instructions.
 * Check: runs step_through 16
 */
#include "check.h"

void step_through(void);
extern const greg_t stops[], stops_end[];

__asm__(".macro step instruction:vararg; .pushsection .data; .quad 9f; .popsection\n"
        "9: \\instruction; .endm\n"
        ".data; stops:\n"
        ".text; .type step_through, @function; step_through:\n"
        "pushf; orl $0x100, (%rsp); popf; nop\n"
        "step lea 1f(%rip), %r11\n"
        "step jmp *%r11\n"
        "1: step xor %r11d, %r11d\n"
        "step jnz 1b\n"
        "step jz 2f\n"
        "2: step call 3f\n"
        "3: step addq $4f-3b, (%rsp)\n"
        "step ret\n"
        "4: step pushf\n"
        "step andl $~0x100, (%rsp)\n"
        "step popf\n"
        "step ret\n"
        ".size step_through, . - step_through\n"
        ".data; stops_end:; .text");

static void inspect(HANDLER_PARAMETERS)
{
    CHECK(info->si_code == TRAP_TRACE && signals_seen < stops_end - stops);
    CHECK(SAVED(context, RIP) == stops[signals_seen] &&
          info->si_addr == (void *)stops[signals_seen]);
    count_signal(number, info, context);
}

void test(const char *argument UNUSED)
{
    handle(SIGTRAP, inspect, 0);
    step_through();
    CHECK(signals_seen == stops_end - stops);
}
