#include <sys/uio.h>

#include "base/proc.h"
#include "record/recorder.h"

/* Ids repeat between namespaces, so the process must also have the slot's index at its landmark. */
static bool is_process_of(pid_t pid, const struct slot *slot, uint32_t index)
{
    uint32_t found;
    struct iovec local = {&found, sizeof found}, remote = {(void *)slot->landmark, sizeof found};
    return process_vm_readv(pid, &local, 1, &remote, 1, 0) == sizeof found && found == index &&
           sky_proc_status(pid, "NSpid:") == slot->pid;
}

/* The newest are the likeliest. */
static pid_t find_task(pid_t within, const struct slot *slot, uint32_t index)
{
    sky_tids tasks = {0};
    pid_t found = 0;
    sky_proc_threads(within, &tasks);
    for (size_t i = tasks.count; i-- && !found;) {
        pid_t task = tasks.items[i];
        if (within ? sky_proc_status(task, "NSpid:") == slot->tid
                   : is_process_of(task, slot, index))
            found = task;
    }
    SKY_VEC_FREE(&tasks);
    return found;
}

pid_t real_pid(const struct slot *slot, uint32_t index)
{
    return slot->foreign_pids ? find_task(0, slot, index) : (pid_t)slot->pid;
}

pid_t real_tid(const struct slot *slot, pid_t pid)
{
    return slot->foreign_pids ? find_task(pid, slot, 0) : (pid_t)slot->tid;
}
