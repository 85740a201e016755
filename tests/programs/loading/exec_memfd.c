/* execveat runs a program that exists only in a close-on-exec memfd. */
#include "check.h"

#include <sys/sendfile.h>

void test(const char *argument)
{
    if (argument)
        return;
    int copy = memfd_create("program", MFD_CLOEXEC);
    CHECK(sendfile(copy, open(own_path, O_RDONLY), NULL, 1 << 30) > 0);
    char *words[] = {own_path, "copy", NULL};
    CHECK(syscall(SYS_execveat, copy, "", words, environ, AT_EMPTY_PATH) == 0);
}
