/*
 * What the self-checking programs share. Each defines test(); if that returns, "ok" is printed.
 * A program's opening comment may hold lines for run.sh, which describes them.
 */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CHECK(condition) ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, #condition))
#define CHECK_FAILS(call, error) CHECK((long)(call) == -1 && errno == (error))
/* A register in the context that a signal handler receives. */
#define SAVED(context, name) (((ucontext_t *)(context))->uc_mcontext.gregs[REG_##name])
/* Keeps a function whole and under its own name. */
#define NAMED __attribute__((noinline, used))
#define UNUSED __attribute__((unused))
#define PROT_ALL (PROT_READ | PROT_WRITE | PROT_EXEC)

enum {
    PAGE = 4096,
    /* What write_function() writes. */
    FUNCTION_SIZE = 6,
};

/* `argument` is the program's first one, or NULL. */
void test(const char *argument);
/* The parameters of a handler that need not use them all. */
#define HANDLER_PARAMETERS int number UNUSED, siginfo_t *info UNUSED, void *context UNUSED

__attribute__((noreturn)) void check_failed(const char *file, int line, const char *condition);
/* For what the machine lacks. Only the native run may skip. */
__attribute__((noreturn)) void skip(const char *reason);

/*
 * Runs a known number of instructions in the function tallied_work, and adds that number to the
 * file $TALLY. The trace must agree with the file, so call this in every thread, process and
 * handler, but not where the call may be cut short. Needs no thread-local storage.
 */
void work(void);

/* Signals. */
void handle(int signal, void (*handler)(int, siginfo_t *, void *), int flags);
/* A handler that works and counts its calls in signals_seen. */
void count_signal(int signal, siginfo_t *info, void *context);
extern volatile int signals_seen;
sigset_t only(int signal);
void set_blocked(int signal, bool blocked);
bool is_blocked(int signal);
/* Repeats SIGALRM; 0 stops it. */
void set_timer(long microseconds);
stack_t use_signal_stack(int flags);

/* Threads and processes. Each calls work() before its function. */
pthread_t start_thread(void (*function)(void));
void join(pthread_t thread);
pid_t start_child(void (*function)(void));
/* Waits, and returns the status as a shell shows it. */
int status_of(pid_t child);
int run_child(void (*function)(void));
void wait_until_blocked_in(pid_t thread, long system_call);
/* The program's argv[0]. */
extern char *own_path;
__attribute__((noreturn)) void exec_self(const char *argument);

/* Memory and code. */
/* The most memory that this process has had resident. */
long peak_kib(void);
uint8_t *map_pages(size_t count, int protection);
/* Writes "mov $value, %eax; ret". */
void write_function(void *address, int value);
int call(const void *address);
/* Returns a file of one page that holds such a function. */
int function_file(int value);
/* Calls `function`, and returns what SIGSEGV or SIGBUS said, or zeros if neither came. */
struct fault {
    int signal;
    int code;
    uint8_t *address;
    uint8_t *pc;
};
struct fault fault_of(const void *function);

/* Installs a filter that answers `action` to the listed calls and `otherwise` to the rest. */
void filter_system_calls(const int *numbers, unsigned count, unsigned action, unsigned otherwise);

#ifdef __cplusplus
}
#endif
