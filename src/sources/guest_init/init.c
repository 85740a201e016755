/* The guest's first process: runs one command, and tells the host about it through the port. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sources/qemu/port.h"

#ifdef __x86_64__
#define RETURN_INSTRUCTION "\xc3"
#else
#define RETURN_INSTRUCTION "\xc0\x03\x5f\xd6"
#endif

static struct qemu_port *port;

static void init_send(enum qemu_port_op op, const void *data, size_t size)
{
    /* Writing the code first makes QEMU drop its translation, and stop watching the page. */
    memcpy(port->code, RETURN_INSTRUCTION, sizeof RETURN_INSTRUCTION);
    __asm__ volatile("" ::: "memory");
    port->message.op = op;
    port->message.size = size;
    memcpy(port->message.data, data, size);
    __builtin___clear_cache((char *)port->code, port->signature);
    ((void (*)(void))port)();
}

static _Noreturn void init_power_off(void)
{
    reboot(RB_POWER_OFF);
    _exit(1);
}

static _Noreturn void init_fail(const char *action, const char *object)
{
    char text[1024];
    snprintf(text, sizeof text, "cannot %s %s: %s", action, object, strerror(errno));
    init_send(QEMU_PORT_FAILURE, text, strlen(text));
    init_power_off();
}

/* Sends what one read gives. Returns its result. */
static ssize_t init_forward(int fd, enum qemu_port_op op)
{
    char buffer[sizeof port->message.data];
    ssize_t size = read(fd, buffer, sizeof buffer);
    if (size > 0)
        init_send(op, buffer, size);
    return size;
}

static void init_send_file(const char *path, enum qemu_port_op op)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    while (fd >= 0 && init_forward(fd, op) > 0)
        continue;
    close(fd);
}

/* The whole file and a NUL. One that is missing counts as empty. */
static char *init_read(const char *path, size_t *size)
{
    char *text = NULL, buffer[4096];
    FILE *copy = open_memstream(&text, size);
    if (!copy)
        init_fail("read", path);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    for (ssize_t got; (got = read(fd, buffer, sizeof buffer)) > 0;)
        fwrite(buffer, 1, got, copy);
    close(fd);
    fclose(copy);
    return text;
}

static char **init_read_list(const char *path)
{
    size_t size, count = 0;
    char *text = init_read(path, &size);
    char **list = calloc(size + 1, sizeof *list);
    if (!list)
        init_fail("read", path);
    for (char *at = text; at < text + size; at += strlen(at) + 1)
        list[count++] = at;
    return list;
}

/* Listing the symbols is slow, so it is repeated only if the modules have changed. */
static void init_send_symbols(void)
{
    static char *sent_for;
    size_t size;
    char *modules = init_read("/proc/modules", &size);
    if (sent_for && strcmp(modules, sent_for) == 0)
        return;
    sent_for = modules;
    init_send(QEMU_PORT_SYMBOLS, "", 0);
    init_send_file("/proc/kallsyms", QEMU_PORT_SYMBOLS);
    init_send_file("/proc/modules", QEMU_PORT_MODULES);
}

static void init_mount(const char *type, const char *path, bool required)
{
    mkdir(path, 0755);
    if (mount(type, path, type, 0, NULL) < 0 && required)
        init_fail("mount", path);
}

static void init_prepare(void)
{
    init_mount("proc", "/proc", true);
    init_mount("sysfs", "/sys", true);
    init_mount("devtmpfs", "/dev", true);
    init_mount("tmpfs", "/dev/shm", false);
    init_mount("devpts", "/dev/pts", false);
    init_mount("tracefs", "/sys/kernel/tracing", false);
    init_mount("debugfs", "/sys/kernel/debug", false);
    static const char *const links[][2] = {{"/proc/self/fd", "/dev/fd"},
                                           {"fd/0", "/dev/stdin"},
                                           {"fd/1", "/dev/stdout"},
                                           {"fd/2", "/dev/stderr"}};
    for (size_t i = 0; i < sizeof links / sizeof *links; i++)
        if (symlink(links[i][0], links[i][1]) < 0)
            init_fail("create", links[i][1]);
    for (char **module = init_read_list(QEMU_JOB_MODULES); *module; module++)
        if (syscall(SYS_finit_module, open(*module, O_RDONLY | O_CLOEXEC), "", 0) < 0)
            init_fail("load the module", *module);
}

static _Noreturn void init_become_command(int output, int errors, bool tracing)
{
    char **command = init_read_list(QEMU_JOB_COMMAND);
    char **environment = init_read_list(QEMU_JOB_ENVIRONMENT);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
    if (dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) < 0 ||
        dup2(output, STDOUT_FILENO) < 0 || dup2(errors, STDERR_FILENO) < 0 || chdir(command[0]) < 0)
        init_fail("prepare to run", command[1]);
    if (!tracing)
        init_send(QEMU_PORT_START, "", 0);
    execve(command[1], command + 2, environment);
    int error = errno;
    fprintf(stderr, "skytrace: cannot run %s in the guest: %s\n", command[1], strerror(error));
    _exit(error == ENOENT ? 127 : 126);
}

/* Whether the command is among the children that have ended. */
static bool init_reap(int signals, pid_t command, int *status)
{
    struct signalfd_siginfo info;
    if (read(signals, &info, sizeof info) < 0)
        return false;
    for (pid_t pid; (pid = waitpid(-1, status, WNOHANG)) > 0;)
        if (pid == command)
            return true;
    return false;
}

static int init_run(bool tracing)
{
    static const enum qemu_port_op ops[] = {QEMU_PORT_OUTPUT, QEMU_PORT_ERRORS};
    int output[2], errors[2], status;
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);
    int signals = signalfd(-1, &children, SFD_CLOEXEC);
    if (signals < 0 || pipe2(output, O_CLOEXEC) < 0 || pipe2(errors, O_CLOEXEC) < 0)
        init_fail("create", "pipes");
    pid_t command = fork();
    if (command < 0)
        init_fail("start", "a process");
    if (command == 0)
        init_become_command(output[1], errors[1], tracing);
    struct pollfd waits[] = {{output[0], POLLIN, 0}, {errors[0], POLLIN, 0}, {signals, POLLIN, 0}};
    do {
        poll(waits, 3, -1);
        for (int i = 0; i < 2; i++)
            if (waits[i].revents)
                init_forward(waits[i].fd, ops[i]);
    } while (!waits[2].revents || !init_reap(signals, command, &status));
    init_send(QEMU_PORT_STOP, "", 0);
    kill(-1, SIGKILL);
    for (int i = 0; i < 2; i++)
        while (poll(&waits[i], 1, 0) > 0 && init_forward(waits[i].fd, ops[i]) > 0)
            continue;
    return status;
}

int main(void)
{
    if (getpid() != 1) {
        fputs("This is the init process of `skytrace kernel`.\n", stderr);
        return 2;
    }
    port = mmap(NULL, sizeof *port, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS,
                -1, 0);
    if (port == MAP_FAILED)
        return 1;
    memcpy(port->signature, QEMU_PORT_SIGNATURE, sizeof port->signature);
    /* Without a console the standard descriptors are free, and the pipes must not take them. */
    while (fcntl(STDERR_FILENO, F_GETFD) < 0 && open("/", O_RDONLY) >= 0)
        continue;
    bool tracing = access(QEMU_JOB_TRACING, F_OK) == 0;
    init_prepare();
    if (!tracing) /* now, in case the command crashes the kernel */
        init_send_symbols();
    int status = init_run(tracing);
    init_send_symbols();
    init_send(QEMU_PORT_STATUS, &status, sizeof status);
    init_power_off();
}
