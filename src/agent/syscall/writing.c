/* The kernel does not fault on a page that the watch protects: it fails. So it must not meet one.
 */
#include <sys/socket.h>
#include <sys/uio.h>

#include "agent/code/watch.h"
#include "agent/syscall/syscall.h"

/* The calls that consume something before they write, and so cannot just be made again. */
struct output {
    uint8_t buffer, size; /* the arguments that give a buffer and its size */
    uint8_t structures;   /* a bit for each argument that points to something small */
};

enum {
    STRUCTURE_SIZE = 256
};

static const struct output outputs[] = {
    [SYS_read] = {2, 3, 0},
    [SYS_pread64] = {2, 3, 0},
    [SYS_recvfrom] = {2, 3, 1 << 5 | 1 << 6},
    [SYS_getdents64] = {2, 3, 0},
    [SYS_getrandom] = {1, 2, 0},
    [SYS_msgrcv] = {2, 3, 1 << 2},
    [SYS_mq_timedreceive] = {2, 3, 1 << 4},
    [SYS_accept] = {0, 0, 1 << 2 | 1 << 3},
    [SYS_accept4] = {0, 0, 1 << 2 | 1 << 3},
    [SYS_wait4] = {0, 0, 1 << 2 | 1 << 4},
    [SYS_waitid] = {0, 0, 1 << 3 | 1 << 5},
    [SYS_rt_sigtimedwait] = {0, 0, 1 << 2},
    [SYS_epoll_wait] = {0, 0, 1 << 2},
    [SYS_epoll_pwait] = {0, 0, 1 << 2},
};

/* The descriptor of a /proc/PID/mem, through which code can change with no fault at all. */
static long memory_file = -1;

static void open_vectors(uint64_t address, uint64_t count)
{
    struct iovec vector;
    for (uint64_t i = 0; i < SKY_MIN(count, UIO_MAXIOV); i++)
        if (program_read(&vector, address + i * sizeof vector, sizeof vector))
            watch_before_kernel_write((uint64_t)vector.iov_base, vector.iov_len);
}

static void open_outputs(const uint64_t call[7])
{
    struct msghdr message;
    if (call[0] == SYS_readv || call[0] == SYS_preadv || call[0] == SYS_preadv2 ||
        call[0] == SYS_process_vm_readv) {
        open_vectors(call[2], call[3]);
    } else if (call[0] == SYS_process_vm_writev) {
        open_vectors(call[4], call[5]);
    } else if (call[0] == SYS_recvmsg && program_read(&message, call[2], sizeof message)) {
        watch_before_kernel_write(call[2], sizeof message);
        watch_before_kernel_write((uint64_t)message.msg_name, message.msg_namelen);
        watch_before_kernel_write((uint64_t)message.msg_control, message.msg_controllen);
        open_vectors((uint64_t)message.msg_iov, message.msg_iovlen);
    } else if (call[0] < SKY_COUNT_OF(outputs)) {
        const struct output *output = &outputs[call[0]];
        if (output->buffer)
            watch_before_kernel_write(call[output->buffer], call[output->size]);
        for (unsigned rest = output->structures; rest; rest &= rest - 1)
            watch_before_kernel_write(call[__builtin_ctz(rest)], STRUCTURE_SIZE);
    }
}

static bool names_memory_file(uint64_t path)
{
    char text[48];
    size_t size = program_read_text(text, path, sizeof text);
    return size > 10 && !memcmp(text, "/proc/", 6) && !memcmp(text + size - 4, "/mem", 4);
}

static void suspect_written(const uint64_t call[7])
{
    bool placed = call[0] == SYS_pwrite64;
    lock_take(&space.lock);
    watch_suspect(placed ? call[4] : 0, placed ? call[4] + call[3] : UINT64_MAX);
    lock_drop(&space.lock);
}

long syscall_writing(struct thread *thread, const uint64_t call[7])
{
    bool writes_memory = (int)call[1] == memory_file && memory_file >= 0 &&
                         (call[0] == SYS_write || call[0] == SYS_pwrite64 ||
                          call[0] == SYS_writev || call[0] == SYS_pwritev);
    if (watch_may_guard(0, UINT64_MAX))
        open_outputs(call);
    if (writes_memory)
        suspect_written(call);
    long result = syscall_pass(thread, call);
    if (writes_memory)
        suspect_written(call);
    /* Another thread may have run code in the buffer's page while the call waited. */
    if (result == -EFAULT && watch_may_guard(0, UINT64_MAX)) {
        open_outputs(call);
        for (int i = 1; i < 7; i++)
            watch_before_kernel_write(call[i], PAGE);
        result = syscall_pass(thread, call);
    }
    if ((call[0] == SYS_open || call[0] == SYS_openat) && result >= 0) {
        if (names_memory_file(call[call[0] == SYS_open ? 1 : 2]))
            memory_file = result;
        else if (result == memory_file)
            memory_file = -1;
    }
    return result;
}
