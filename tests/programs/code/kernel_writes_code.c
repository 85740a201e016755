/*
 * System calls write into a page that holds code: they succeed, and the new code runs.
 * Check: counts text_pokes -ge 1
 * Check: lists_in_order "mov.*0x1111" poke "mov.*0x2222"
 */
#include "check.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>

static uint8_t *code;
static int ends[2];

static void send_function(int value)
{
    uint8_t bytes[FUNCTION_SIZE];
    write_function(bytes, value);
    CHECK(write(ends[1], bytes, sizeof bytes) == sizeof bytes);
}

void test(const char *argument UNUSED)
{
    code = map_pages(1, PROT_ALL);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    write_function(code, 0x1111);
    CHECK(call(code) == 0x1111);
    send_function(0x2222);
    CHECK(read(ends[0], code, FUNCTION_SIZE) == FUNCTION_SIZE && call(code) == 0x2222);

    /* Each in a fresh page, in case the tracer stops protecting one that often changes. */
    for (int way = 0; way < 5; way++) {
        code = map_pages(1, PROT_ALL);
        write_function(code, 3);
        CHECK(call(code) == 3);
        struct iovec part = {code, FUNCTION_SIZE};
        if (way < 2)
            send_function(4);
        if (way == 0)
            CHECK(readv(ends[0], &part, 1) == FUNCTION_SIZE);
        if (way == 1)
            CHECK(recvmsg(ends[0], &(struct msghdr){.msg_iov = &part, .msg_iovlen = 1}, 0) > 0);
        if (way == 2)
            CHECK(fstat(ends[0], (struct stat *)(code + 64)) == 0);
        if (way == 3)
            CHECK(pipe((int *)(code + 64)) == 0);
        if (way == 4)
            CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, code + 64, 8) == 0);
        CHECK(call(code) == (way < 2 ? 4 : 3));
    }
}
