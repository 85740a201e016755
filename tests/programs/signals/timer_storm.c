/* Two fast timers interrupt library code, system calls and each other, at program addresses. */
#include "check.h"

#include <link.h>
#include <time.h>

static struct {
    uintptr_t start, size;
} code[32];
static int code_count;

static int note_code(struct dl_phdr_info *module, size_t size UNUSED, void *unused UNUSED)
{
    for (const Elf64_Phdr *part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum;
         part++)
        if (part->p_type == PT_LOAD && part->p_flags & PF_X) {
            code[code_count].start = module->dlpi_addr + part->p_vaddr;
            code[code_count++].size = part->p_memsz;
        }
    return 0;
}

static void inspect(HANDLER_PARAMETERS)
{
    bool known = false;
    for (int i = 0; i < code_count; i++)
        known |= SAVED(context, RIP) - code[i].start < code[i].size;
    CHECK(known);
    count_signal(number, info, context);
}

void test(const char *argument UNUSED)
{
    dl_iterate_phdr(note_code, NULL);
    handle(SIGALRM, inspect, 0);
    handle(SIGUSR1, inspect, 0);
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){{0, 97000}, {0, 97000}}, NULL) == 0);
    set_timer(101);
    pid_t self = getpid();
    for (long i = 0; signals_seen < 3000; i++) {
        char text[32];
        struct timespec now;
        snprintf(text, sizeof text, "%ld.5", i);
        CHECK(strtod(text, NULL) == (double)i + .5);
        CHECK(getpid() == self && clock_gettime(CLOCK_MONOTONIC, &now) == 0);
        work();
    }
    set_timer(0);
    timer_delete(timer);
}
