/* A program's seccomp filters judge its own system calls, and let the agent's pass. */
#include <linux/filter.h>
#include <linux/seccomp.h>

#include "agent/code/watch.h"
#include "agent/runtime/entry.h"
#include "agent/syscall/syscall.h"

static const struct sock_filter preamble[] = {
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[4]) + 4),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AGENT_SYSCALL_KEY, 0, 1),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    BPF_STMT(BPF_LD | BPF_IMM, 0),
};

bool seccomp_strict_allows(uint64_t number)
{
    return number == SYS_read || number == SYS_write || number == SYS_exit ||
           number == SYS_rt_sigreturn;
}

static long install_filter(struct thread *thread, const uint64_t call[7])
{
    static struct sock_filter filter[BPF_MAXINSNS];
    const size_t added = SKY_COUNT_OF(preamble);
    struct sock_fprog program;
    if (!program_read(&program, call[3], sizeof program) || !program.len || !program.filter ||
        program.len > BPF_MAXINSNS)
        return syscall_pass(thread, call);
    if (program.len > BPF_MAXINSNS - added) {
        detach_request(thread, "its seccomp filter is too long to add to");
        return SYSCALL_NOT_ENTERED;
    }
    long result = -EFAULT;
    lock_take(&space.lock);
    memcpy(filter, preamble, sizeof preamble);
    if (program_read(filter + added, (uint64_t)program.filter, program.len * sizeof *filter)) {
        program = (struct sock_fprog){program.len + added, filter};
        result = guest_syscall_now(
            (uint64_t[7]){call[0], call[1], call[2], (uint64_t)&program, call[4], call[5]});
    }
    lock_drop(&space.lock);
    return result;
}

long syscall_seccomp(struct thread *thread, const uint64_t call[7])
{
    bool by_prctl = call[0] == SYS_prctl;
    if (by_prctl ? call[2] == SECCOMP_MODE_FILTER : call[1] == SECCOMP_SET_MODE_FILTER)
        return install_filter(thread, call);
    if (by_prctl ? call[2] != SECCOMP_MODE_STRICT
                 : call[1] != SECCOMP_SET_MODE_STRICT || call[2] || call[3])
        return syscall_writing(thread, call);
    thread->strict = true;
    return 0;
}
