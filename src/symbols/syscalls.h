/* The names of Linux's system calls, from the kernel's headers. */
#pragma once

#include "format/model.h"

/* NULL if unknown: there are tables for x86-64, AArch64 and RISC-V. */
const char *sky_syscall_name(enum sky_arch arch, uint64_t number);
/* How many arguments the call with this name takes; 6 for one that is not among the common. */
unsigned sky_syscall_arguments(const char *name);
