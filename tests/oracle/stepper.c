/*
 * The oracle: single-steps a program with ptrace and lists the address of each instruction that
 * its first thread completes. It shares no code with the recorder.
 *
 *     stepper FILE COMMAND...
 *
 * It follows the trace's rules: a rep instruction counts once, one that faults does not count,
 * and a system call counts when it enters the kernel. Like the recorder, it answers rseq with
 * ENOSYS. Stepping leaks the trap flag into pushf and into r11 after a system call, so programs
 * must not branch on it. Exits as the command did.
 */
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_OWN_FAILURE = 125,
    NO_SUCH_SYSCALL = -1,
    LONGEST_INSTRUCTION = 15
};

static void die(const char *subject)
{
    perror(subject);
    exit(EXIT_OWN_FAILURE);
}

/* Reads aligned words, so that it never touches the page after the instruction. */
static unsigned code_byte(pid_t pid, unsigned long address)
{
    unsigned long word = (unsigned long)ptrace(PTRACE_PEEKTEXT, pid, address & ~7UL, 0);
    return word >> address % 8 * 8 & 0xff;
}

static bool is_string_instruction(pid_t pid, unsigned long pc)
{
    static const char prefixes[] = "\xf2\xf3\x66\x67\x26\x2e\x36\x3e\x64\x65";
    for (int i = 0; i < LONGEST_INSTRUCTION; i++) {
        unsigned byte = code_byte(pid, pc + i);
        bool is_rex = (byte & 0xf0) == 0x40;
        if (!is_rex && !memchr(prefixes, (int)byte, sizeof prefixes - 1))
            return (byte >= 0xa4 && byte <= 0xa7) || (byte >= 0xaa && byte <= 0xaf);
    }
    return false;
}

static void refuse_rseq(pid_t pid, struct user_regs_struct *regs)
{
    if (regs->rax == SYS_rseq && code_byte(pid, regs->rip) == 0x0f &&
        code_byte(pid, regs->rip + 1) == 0x05) {
        regs->rax = NO_SUCH_SYSCALL;
        ptrace(PTRACE_SETREGS, pid, 0, regs);
    }
}

/* Steps once, through the stop in the middle of an exec. Returns the wait status. */
static int step(pid_t pid, long signal)
{
    int status;
    do {
        if (ptrace(PTRACE_SINGLESTEP, pid, 0, signal) < 0 || waitpid(pid, &status, 0) < 0)
            die("stepper: step");
        signal = 0;
    } while (status >> 16 == PTRACE_EVENT_EXEC);
    return status;
}

/* Says whether a stop follows a completed instruction, and which signal the program is owed. */
static bool classify_stop(pid_t pid, int status, int *signal)
{
    *signal = WSTOPSIG(status);
    if (*signal != SIGTRAP)
        return false;
    siginfo_t info;
    if (ptrace(PTRACE_GETSIGINFO, pid, 0, &info) < 0)
        die("stepper: signal information");
    if (info.si_code == SI_KERNEL) /* The program's own int3. */
        return true;
    *signal = 0;
    /* The other kind of stop announces a signal handler that has not run yet. */
    return info.si_code == TRAP_TRACE || info.si_code == TRAP_BRKPT;
}

static int step_to_the_end(pid_t pid, FILE *list)
{
    struct user_regs_struct regs;
    ptrace(PTRACE_GETREGS, pid, 0, &regs);
    for (int signal = 0;;) {
        unsigned long pc = regs.rip;
        refuse_rseq(pid, &regs);
        int status = step(pid, signal);
        if (WIFSIGNALED(status))
            return 128 + WTERMSIG(status);
        if (WIFEXITED(status)) {
            fprintf(list, "%lx\n", pc);
            return WEXITSTATUS(status);
        }
        ptrace(PTRACE_GETREGS, pid, 0, &regs);
        if (classify_stop(pid, status, &signal) &&
            !(regs.rip == pc && is_string_instruction(pid, pc)))
            fprintf(list, "%lx\n", pc);
    }
}

/* Stepping is three times faster when both processes share a processor. */
static void pin_to_this_cpu(void)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("usage: stepper FILE COMMAND...\n", stderr);
        return 2;
    }
    FILE *list = fopen(argv[1], "we");
    if (!list)
        die(argv[1]);
    pin_to_this_cpu();
    pid_t pid = fork();
    if (pid == 0) {
        if (ptrace(PTRACE_TRACEME, 0, 0, 0) == 0)
            execvp(argv[2], argv + 2);
        die(argv[2]);
    }
    int status;
    if (pid < 0 || waitpid(pid, &status, 0) < 0 || !WIFSTOPPED(status))
        return EXIT_OWN_FAILURE;
    ptrace(PTRACE_SETOPTIONS, pid, 0, PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL);
    status = step_to_the_end(pid, list);
    if (fclose(list) != 0)
        die(argv[1]);
    return status;
}
