#include "check.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/time.h>

enum {
    EXIT_SKIPPED = 77,
    SIGNAL_STACK_SIZE = 64 * 1024,
    /* The mov and the ret, 20 rounds of six, and 10 nops. */
    WORK_INSTRUCTIONS = 2 + 20 * 6 + 10,
};

volatile int signals_seen;
char *own_path;
static uint64_t *tally;

void tallied_work(void);
__asm__(".text\n"
        ".type tallied_work, @function\n"
        "tallied_work:\n"
        "    mov $20, %ecx\n"
        "1:  test $1, %cl\n"
        "    jz 2f\n"
        "    nop\n"
        "2:  lea 3f(%rip), %r11\n"
        "    jmp *%r11\n"
        "3:  dec %ecx\n"
        "    jnz 1b\n"
        "    ret\n"
        ".size tallied_work, . - tallied_work");

void work(void)
{
    tallied_work();
    if (tally)
        __atomic_fetch_add(tally, WORK_INSTRUCTIONS, __ATOMIC_RELAXED);
}

void check_failed(const char *file, int line, const char *condition)
{
    dprintf(STDOUT_FILENO, "%s:%d: failed: %s (errno %d)\n", file, line, condition, errno);
    _exit(1);
}

void skip(const char *reason)
{
    dprintf(STDOUT_FILENO, "%s\n", reason);
    _exit(EXIT_SKIPPED);
}

void handle(int signal, void (*handler)(int, siginfo_t *, void *), int flags)
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};
    CHECK(sigaction(signal, &action, NULL) == 0);
}

void count_signal(int signal, siginfo_t *info, void *context)
{
    CHECK(info->si_signo == signal && context);
    work();
    __atomic_fetch_add(&signals_seen, 1, __ATOMIC_RELAXED);
}

sigset_t only(int signal)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    return set;
}

void set_blocked(int signal, bool blocked)
{
    sigset_t set = only(signal);
    CHECK(pthread_sigmask(blocked ? SIG_BLOCK : SIG_UNBLOCK, &set, NULL) == 0);
}

bool is_blocked(int signal)
{
    sigset_t set;
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &set) == 0);
    return sigismember(&set, signal);
}

void set_timer(long microseconds)
{
    struct itimerval timer = {{0, microseconds}, {0, microseconds}};
    CHECK(setitimer(ITIMER_REAL, &timer, NULL) == 0);
}

stack_t use_signal_stack(int flags)
{
    stack_t stack = {.ss_sp = map_pages(SIGNAL_STACK_SIZE / PAGE, PROT_READ | PROT_WRITE),
                     .ss_size = SIGNAL_STACK_SIZE,
                     .ss_flags = flags};
    CHECK(sigaltstack(&stack, NULL) == 0);
    return stack;
}

static void *thread_main(void *function)
{
    work();
    ((void (*)(void))function)();
    return NULL;
}

pthread_t start_thread(void (*function)(void))
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, thread_main, (void *)function) == 0);
    return thread;
}

void join(pthread_t thread)
{
    CHECK(pthread_join(thread, NULL) == 0);
}

pid_t start_child(void (*function)(void))
{
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        work();
        function();
        _exit(0);
    }
    return child;
}

int status_of(pid_t child)
{
    int status;
    CHECK(child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, __WALL)) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int run_child(void (*function)(void))
{
    return status_of(start_child(function));
}

void wait_until_blocked_in(pid_t thread, long system_call)
{
    char path[64];
    char wanted[32];
    char found[32] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", thread);
    size_t length = snprintf(wanted, sizeof wanted, "%ld ", system_call);
    while (memcmp(found, wanted, length) != 0) {
        usleep(200);
        int file = open(path, O_RDONLY);
        CHECK(file >= 0 && read(file, found, sizeof found) > 0);
        close(file);
    }
}

void exec_self(const char *argument)
{
    execl("/proc/self/exe", own_path, argument, NULL);
    check_failed(__FILE__, __LINE__, "exec");
}

long peak_kib(void)
{
    struct rusage use;
    CHECK(getrusage(RUSAGE_SELF, &use) == 0);
    return use.ru_maxrss;
}

uint8_t *map_pages(size_t count, int protection)
{
    uint8_t *pages = mmap(NULL, count * PAGE, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED);
    return pages;
}

void write_function(void *address, int value)
{
    uint8_t code[FUNCTION_SIZE] = {0xb8, 0, 0, 0, 0, 0xc3};
    memcpy(code + 1, &value, sizeof value);
    memcpy(address, code, sizeof code);
}

NAMED int call(const void *address)
{
    __asm__ volatile("" ::: "memory");
    return ((int (*)(void))address)();
}

int function_file(int value)
{
    uint8_t page[PAGE] = {0};
    write_function(page, value);
    int file = memfd_create("code", 0);
    CHECK(write(file, page, PAGE) == PAGE);
    return file;
}

static sigjmp_buf after_fault;
static struct fault last_fault;

static void note_fault(int signal, siginfo_t *info, void *context)
{
    last_fault =
        (struct fault){signal, info->si_code, info->si_addr, (uint8_t *)SAVED(context, RIP)};
    siglongjmp(after_fault, 1);
}

struct fault fault_of(const void *function)
{
    last_fault = (struct fault){0};
    handle(SIGSEGV, note_fault, 0);
    handle(SIGBUS, note_fault, 0);
    if (sigsetjmp(after_fault, 1) == 0)
        call(function);
    signal(SIGSEGV, SIG_DFL);
    signal(SIGBUS, SIG_DFL);
    return last_fault;
}

void filter_system_calls(const int *numbers, unsigned count, unsigned action, unsigned otherwise)
{
    struct sock_filter code[32] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    CHECK(count + 3 <= sizeof code / sizeof *code);
    for (unsigned i = 0; i < count; i++)
        code[1 + i] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, numbers[i], count - i, 0);
    code[count + 1] = (struct sock_filter)BPF_STMT(BPF_RET, otherwise);
    code[count + 2] = (struct sock_filter)BPF_STMT(BPF_RET, action);
    struct sock_fprog program = {count + 3, code};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) == 0);
}

int main(int argc, char **argv)
{
    const char *tally_path = getenv("TALLY");
    if (tally_path) {
        int file = open(tally_path, O_RDWR);
        tally = mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        CHECK(tally != MAP_FAILED);
        close(file);
    }
    own_path = argv[0];
    work();
    test(argc > 1 ? argv[1] : NULL);
    work();
    CHECK(write(STDOUT_FILENO, "ok\n", 3) == 3);
    return 0;
}
