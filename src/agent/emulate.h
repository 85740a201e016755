/* The few things that the agent does in the program's place. */
#pragma once

#include "agent/translate/cache.h"

#pragma GCC visibility push(hidden)

/* Runs the instruction of an EXIT_EMULATE, at the thread's pc. */
void emulate(struct thread *thread, const struct exit *exit);
/* The thread has reached a function that the user has named. */
void emulate_hook(struct thread *thread);
/* Lets the recorder look at the thread, to unwind its stack or take a snapshot. */
void emulate_report_hook(struct thread *thread, unsigned actions);
/* There is no code at the thread's pc. */
void emulate_failed_fetch(struct thread *thread, int signal, uint64_t address);

/* Runs CPUID on the thread's registers, hiding what cannot be traced or was not asked for. */
void emulate_cpuid(struct registers *regs);

#pragma GCC visibility pop
