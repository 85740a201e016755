/*
 * Signals. The kernel calls the agent's handler, on the agent's stack. A fault is mapped back to
 * the program's instruction at once. Any other signal is kept, with all others blocked, until the
 * thread next comes to the agent, which is soon and at an instruction boundary. There the agent
 * builds the frame that the kernel would have.
 *
 * SIGSEGV is never really blocked, since the code watch and the log's guard need it.
 */
#pragma once

#include <ucontext.h>

#include "agent/thread.h"

#pragma GCC visibility push(hidden)

enum {
    USER_CODE_SEGMENT = 0x33,
    FLAG_RESTORER = 0x04000000, /* SA_RESTORER */
};

#define STACK_AUTODISARM (1U << 31) /* SS_AUTODISARM */
#define SIGNAL_BIT(number) (1UL << ((number)-1))
#define UNBLOCKABLE (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))

/* The kernel's struct ucontext. */
struct context {
    uint64_t flags, link;
    stack_t stack;
    mcontext_t machine;
    uint64_t mask;
};

/* action.c: the program's handlers, mask and alternate stack */

/* Whether a signal's default action ends the process. */
bool signal_kills(int number);
void signal_take_over(struct process *process);
void signal_give_back(const struct process *process);
/* Makes the real action what the program's calls for. */
void signal_install(const struct process *process, int number);
void signal_set_real_action(int number, const struct action *action);
/* For CLONE_CLEAR_SIGHAND. */
void signal_reset_handlers(struct process *process);

void signal_set_real_mask(uint64_t mask);
void signal_block_all(void);
/* Makes the real mask the program's again, unless a signal waits to be delivered. */
void signal_unblock(struct thread *thread);
/* Sends a signal to the calling thread. */
void signal_requeue(const siginfo_t *info);
/* Interrupts a thread's system call, which it then repeats. */
void signal_kick(const struct thread *thread);

bool signal_on_alternate_stack(const struct thread *thread, uint64_t sp);
long signal_set_alternate_stack(struct thread *thread, const stack_t *stack);

long syscall_sigaction(struct thread *thread, const uint64_t call[7]);
long syscall_sigprocmask(struct thread *thread, const uint64_t call[7]);
long syscall_sigpending(struct thread *thread, const uint64_t call[7]);
long syscall_sigaltstack(struct thread *thread, const uint64_t call[7]);

/* catch.c: the real handler */

void signal_catch(int number, siginfo_t *info, void *context);
/* Adds a signal to those that wait for delivery. */
void signal_keep(struct thread *thread, const struct signal *signal);
/* Goes on from an EXIT_FAULT. */
void signal_handle_fault(struct thread *thread);

/* deliver.c */

void signal_deliver(struct thread *thread);
/* Delivers a fault, which kills the process if it is blocked or ignored. */
void signal_force(struct thread *thread, const struct signal *signal);
void signal_force_protection_fault(struct thread *thread);
/* After an instruction: traps if the program has set the trap flag. */
void signal_step(struct thread *thread);
void signal_force_step(struct thread *thread);
void syscall_sigreturn(struct thread *thread);
/* Leaves the agent for good, with the program's registers and mask. */
_Noreturn void signal_go_native(struct thread *thread);

/* frame.c */

void context_read(const struct context *context, struct registers *regs);
/* Takes the flags that user code may set. */
void signal_set_flags(struct thread *thread, uint64_t flags);
/* Learns from one of the kernel's frames how it saves the vector state. */
void frame_learn(const struct context *context);
/* Builds a frame under `sp`, and returns its address or 0. It starts with the return address. */
uint64_t frame_push(struct thread *thread, uint64_t sp, uint64_t restorer,
                    const struct signal *signal);
uint64_t frame_size(void);
/* Where a handler's arguments are. */
uint64_t frame_context(uint64_t frame);
uint64_t frame_info(uint64_t frame);
void frame_clear_vector_state(void);
bool frame_restore_vector_state(uint64_t area);

#pragma GCC visibility pop
