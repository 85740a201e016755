/* Each way in which exec fails gives its own error, and the program carries on traced. */
#include "check.h"

static const char *file_with(const char *text, mode_t mode)
{
    unlink("files/program");
    int file = open("files/program", O_WRONLY | O_CREAT, mode);
    CHECK(write(file, text, strlen(text)) > 0 && close(file) == 0);
    return "files/program";
}

static void expect_error(const char *path, char *word, int error)
{
    char *words[] = {word, NULL};
    CHECK_FAILS(syscall(SYS_execve, path, words, NULL), error);
    int before = signals_seen;
    raise(SIGUSR1);
    CHECK(signals_seen == before + 1 && is_blocked(SIGSEGV));
}

void test(const char *argument UNUSED)
{
    handle(SIGUSR1, count_signal, 0);
    set_blocked(SIGSEGV, true);
    expect_error("files/missing", "x", ENOENT);
    expect_error("files", "x", EACCES);
    expect_error(file_with("#!/bin/sh\n", 0644), "x", EACCES);
    expect_error(file_with("no format", 0755), "x", ENOEXEC);
    expect_error(file_with("#!files/missing\n", 0755), "x", ENOENT);
    expect_error(file_with("#!files/program\n", 0755), "x", ELOOP);
    expect_error((char *)8, "x", EFAULT);
    expect_error(own_path, (char *)8, EFAULT);
    char *too_long = memset(map_pages(40, PROT_READ | PROT_WRITE), 'x', 39 * PAGE);
    expect_error(own_path, too_long, E2BIG);
}
