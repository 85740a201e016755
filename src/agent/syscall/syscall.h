/*
 * The program's system calls. Most go to the kernel as they are. A `call` is the number and six
 * arguments, and a result is the kernel's or one of those in offsets.h.
 */
#pragma once

#include "agent/thread.h"

#pragma GCC visibility push(hidden)

/* Runs the syscall instruction, of `size` bytes, at the thread's pc. */
void syscall_run(struct thread *thread, unsigned size);
/* Passes a call to the kernel, where it may block. */
long syscall_pass(struct thread *thread, const uint64_t call[7]);
/* Blocks all signals, unless something else has to be done before the call. */
bool syscall_begin_atomic(struct thread *thread);

long syscall_clone(struct thread *thread, const uint64_t call[7]);
long syscall_exec(struct thread *thread, const uint64_t call[7]);
long syscall_exit(struct thread *thread, const uint64_t call[7]);

/* mmap, munmap, mprotect and the others that change what is at an address. */
long syscall_memory(struct thread *thread, const uint64_t call[7]);
long syscall_limit(struct thread *thread, const uint64_t call[7]);

/* The calls that wait with a signal mask or set of their own. */
long syscall_wait(struct thread *thread, const uint64_t call[7]);

long syscall_signalfd(struct thread *thread, const uint64_t call[7]);
long syscall_read(struct thread *thread, const uint64_t call[7]);

long syscall_seccomp(struct thread *thread, const uint64_t call[7]);
bool seccomp_strict_allows(uint64_t number);

/* Any call that may write to memory that holds code. */
long syscall_writing(struct thread *thread, const uint64_t call[7]);

#pragma GCC visibility pop
