#include "symbols/syscalls.h"

#include <stdio.h>
#include <string.h>

#include "base/util.h"

struct syscall {
    uint16_t number;
    char name[30]; /* not a pointer, which would cost a relocation at every start */
};

static const struct syscall x86_64_calls[] = {
#include "syscalls_x86_64.inc"
};

static const struct syscall generic_calls[] = {
#include "syscalls_generic.inc"
};

static const char *syscalls_find(const struct syscall *calls, size_t count, uint64_t number)
{
    for (size_t i = 0; i < count; i++)
        if (calls[i].number == number)
            return calls[i].name;
    return NULL;
}

const char *sky_syscall_name(enum sky_arch arch, uint64_t number)
{
    if (arch == SKY_ARCH_X86_64)
        return syscalls_find(x86_64_calls, SKY_COUNT_OF(x86_64_calls), number);
    if (arch == SKY_ARCH_AARCH64 || arch == SKY_ARCH_RISCV64)
        return syscalls_find(generic_calls, SKY_COUNT_OF(generic_calls), number);
    return NULL;
}

unsigned sky_syscall_arguments(const char *name)
{
    static const char *const by_count[] = {
        " fork getegid geteuid getgid getpgrp getpid getppid gettid getuid pause rt_sigreturn"
        " sched_yield setsid sync vfork ",
        " alarm brk chdir close dup epoll_create1 exit exit_group fchdir fdatasync fsync pipe rmdir"
        " set_tid_address sysinfo time times umask uname unlink ",
        " access arch_prctl chmod clock_getres clock_gettime clone3 dup2 eventfd2 fchmod flock"
        " fstat fstatfs ftruncate getcwd getrlimit getrusage gettimeofday kill listen lstat"
        " memfd_create mkdir munmap nanosleep pipe2 rename rt_sigsuspend set_robust_list setpgid"
        " setrlimit shutdown sigaltstack stat statfs tkill ",
        " accept bind connect dup3 execve faccessat fcntl getdents64 getpeername getrandom"
        " getsockname ioctl lseek madvise mkdirat mprotect msync open poll read readlink readv"
        " recvmsg sched_getaffinity sched_setaffinity sendmsg setitimer socket tgkill unlinkat "
        "write"
        " writev ",
        " accept4 clock_nanosleep epoll_ctl epoll_wait faccessat2 fadvise64 newfstatat openat"
        " pread64 prlimit64 pwrite64 readlinkat rseq rt_sigaction rt_sigprocmask rt_sigtimedwait"
        " sendfile socketpair wait4 ",
        " clone execveat getsockopt mremap ppoll prctl select setsockopt statx waitid ",
    };
    char word[sizeof(struct syscall)];
    snprintf(word, sizeof word, " %s ", name);
    unsigned count = 0;
    while (count < SKY_COUNT_OF(by_count) && !strstr(by_count[count], word))
        count++;
    return count;
}
