/* What the command-line tests of the recorder trace. The argument names one of the scenes below. */
#include "check.h"

#include "base/util.h"

#include <elf.h>
#include <linux/seccomp.h>
#include <poll.h>

static volatile bool stopping;

/* Each phase runs exactly 2 * count + 1 instructions. */
#define PHASE(name)                                                                                \
    void name(long count);                                                                         \
    __asm__(".text; .globl " #name "; .type " #name ", @function;" #name ":"                       \
            "1: dec %rdi; jnz 1b; ret; .size " #name ", . - " #name)

PHASE(early);
PHASE(middle);
PHASE(late);
PHASE(checkpoint);

static void phases(void)
{
    early(1000);
    middle(2000);
    late(3000);
}

static void long_phases(void)
{
    early(100000000);
    checkpoint(1);
    middle(100000000);
    checkpoint(1);
    late(100000000);
    checkpoint(1);
}

static void long_crash(void)
{
    long_phases();
    call(NULL);
}

static void kill_self(void)
{
    phases();
    raise(SIGKILL);
}

/* Branches that do not compress, for a large trace. */
static void noise(void)
{
    uint64_t state = 1;
    for (int i = 0; i < 30000000; i++) {
        state = state * 6364136223846793005U + 1;
        __asm__ volatile("test %0, %0; js 1f; nop; 1:" ::"r"(state));
    }
    printf("%lx\n", state);
}

static void stop(HANDLER_PARAMETERS)
{
    stopping = true;
}

/* Checks its own arithmetic, so that a register lost at attach or detach shows. */
static void compute(void)
{
    for (uint64_t count = 1000; !stopping; count = count % 5000 + 1) {
        double sum = 0;
        for (uint64_t i = 1; i <= count; i++)
            sum += (double)i;
        CHECK(sum * 2 == (double)(count * (count + 1)));
        middle(1000);
        if (count % 64 == 0)
            usleep(1000);
    }
}

static int wake_up[2];

static void sleep_in_read(void)
{
    char byte;
    CHECK(read(wake_up[0], &byte, 1) == 1);
}

static void sleep_in_poll(void)
{
    CHECK(poll(&(struct pollfd){.fd = wake_up[0], .events = POLLIN}, 1, 1000000) == 1);
}

static void sleep_long(void)
{
    CHECK(sleep(1000) == 0);
}

/* Five threads and a timer run until SIGTERM. Creates the file "ready" once they do. */
static void serve(void)
{
    CHECK(pipe(wake_up) == 0);
    handle(SIGTERM, stop, SA_RESTART);
    handle(SIGALRM, count_signal, SA_RESTART);
    set_timer(5000);
    early(1000);
    pthread_t sleeper = start_thread(sleep_in_read);
    /* Nothing of the program's own interrupts these two. */
    sigset_t all, usual;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    pthread_t poller = start_thread(sleep_in_poll);
    start_thread(sleep_long);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    pthread_t worker = start_thread(compute);
    int ready = creat("ready.new", 0644);
    CHECK(dprintf(ready, "%d\n", getpid()) > 0 && rename("ready.new", "ready") == 0);
    compute();
    CHECK(write(wake_up[1], "xx", 2) == 2);
    join(poller);
    join(worker);
    join(sleeper);
    late(3000);
}

/* Threads start and end, under a fast timer, until SIGTERM. */
static void churn(void)
{
    pthread_t threads[8];
    handle(SIGTERM, stop, SA_RESTART);
    handle(SIGALRM, count_signal, SA_RESTART);
    set_timer(1000);
    close(creat("ready", 0644));
    while (!stopping) {
        for (size_t i = 0; i < SKY_COUNT_OF(threads); i++)
            threads[i] = start_thread(phases);
        for (size_t i = 0; i < SKY_COUNT_OF(threads); i++)
            join(threads[i]);
    }
}

static void features(void)
{
    printf("sse4.2=%d avx2=%d avx512f=%d\n", !!__builtin_cpu_supports("sse4.2"),
           !!__builtin_cpu_supports("avx2"), !!__builtin_cpu_supports("avx512f"));
}

/* Runs the command in $COMMAND where ptrace is refused, as in some containers. */
static void deny_ptrace(void)
{
    filter_system_calls((int[]){SYS_ptrace}, 1, SECCOMP_RET_ERRNO | EPERM, SECCOMP_RET_ALLOW);
    CHECK(execl("/bin/sh", "sh", "-c", getenv("COMMAND"), NULL) == 0);
}

/* Runs two generated functions of two instructions each, named in this process's perf map. */
static void perf_map(void)
{
    char path[64];
    uint8_t *code = map_pages(1, PROT_ALL);
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    int map = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, 0600);
    CHECK(dprintf(map, "%lx 6 jit first\n%lx 6 jit second\n", (long)code, (long)code + 8) > 0);
    write_function(code, 1);
    write_function(code + 8, 2);
    CHECK(call(code) + call(code + 8) + call(code + 8) == 5);
    puts(path);
}

/* The same for one function in a jitdump file, which a program announces by mapping it. */
static void jitdump(void)
{
    uint8_t *code = map_pages(1, PROT_ALL);
    write_function(code, 1);
    uint32_t pid = getpid();
    struct {
        uint32_t magic, version, size, machine, padding, pid;
        uint64_t time, flags;
    } header = {0x4a695444, 1, sizeof header, EM_X86_64, 0, pid, 0, 0};
    struct {
        uint32_t kind, size;
        uint64_t time;
        uint32_t pid, tid;
        uint64_t vma, address, code_size, index;
        char name[10];
        uint8_t code[FUNCTION_SIZE];
    } load = {0, sizeof load, sky_now(), pid, pid, (uintptr_t)code, (uintptr_t)code, FUNCTION_SIZE,
              0, "jit third", {0}};
    write_function(load.code, 1);
    char path[64];
    snprintf(path, sizeof path, "jit-%u.dump", pid);
    int file = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
    CHECK(write(file, &header, sizeof header) > 0 && write(file, &load, sizeof load) > 0);
    CHECK(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0) != MAP_FAILED);
    CHECK(call(code) == 1);
}

void test(const char *argument)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        {"phases", phases},     {"long", long_phases},
        {"crash", long_crash},  {"kill", kill_self},
        {"noise", noise},       {"serve", serve},
        {"features", features}, {"deny-ptrace", deny_ptrace},
        {"perf-map", perf_map}, {"jitdump", jitdump},
        {"churn", churn},
    };
    size_t i = 0;
    while (strcmp(scenes[i].name, argument) != 0)
        CHECK(++i < SKY_COUNT_OF(scenes));
    scenes[i].play();
    fflush(stdout);
}
