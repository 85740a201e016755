/*
 * The auxiliary vector, /proc/self and the environment describe the program, however it is linked.
 */
#include "check.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/stat.h>

extern const Elf64_Ehdr __ehdr_start;
extern char _start[];

static void print_file(const char *path)
{
    char text[256];
    ssize_t size = read(open(path, O_RDONLY), text, sizeof text);
    CHECK(size > 0);
    printf("%s: %.*s\n", path, (int)size, text);
}

void test(const char *argument UNUSED)
{
    CHECK(getauxval(AT_ENTRY) == (uintptr_t)_start && getauxval(AT_SECURE) == 0);
    CHECK(getauxval(AT_PHDR) == (uintptr_t)&__ehdr_start + __ehdr_start.e_phoff);
    CHECK(getauxval(AT_PHNUM) == __ehdr_start.e_phnum && getauxval(AT_SYSINFO_EHDR) != 0);
    CHECK(strcmp((char *)getauxval(AT_EXECFN), own_path) == 0);

    struct stat ours;
    struct stat linked;
    CHECK(stat(own_path, &ours) == 0 && stat("/proc/self/exe", &linked) == 0);
    CHECK(ours.st_ino == linked.st_ino && ours.st_dev == linked.st_dev);

    /* These must equal the native run's. */
    print_file("/proc/self/cmdline");
    print_file("/proc/self/comm");
    print_file("/proc/self/personality");
    for (char **variable = environ; *variable; variable++)
        printf("%.*s ", (int)strcspn(*variable, "="), *variable);
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        struct rlimit limit;
        CHECK(getrlimit(resource, &limit) == 0);
        printf("%lx ", limit.rlim_cur);
    }
    for (int number = 1; number <= SIGSYS; number++) {
        struct sigaction action;
        CHECK(sigaction(number, NULL, &action) == 0);
        printf("%d%d ", is_blocked(number), action.sa_handler != SIG_DFL);
    }
    printf("%o\n", umask(0));
}
