/* Nested #! scripts get the arguments that the kernel gives them. */
#include "check.h"

static void write_script(const char *path, const char *interpreter, const char *option)
{
    int file = open(path, O_WRONLY | O_CREAT, 0755);
    CHECK(dprintf(file, "#!%s %s\n", interpreter, option) > 0 && close(file) == 0);
}

void test(const char *argument)
{
    if (argument) {
        static const char expected[] = "./scripts\0one two\0files/inner\0three\0files/outer\0four";
        char found[sizeof expected + 1];
        CHECK(read(open("/proc/self/cmdline", O_RDONLY), found, sizeof found) == sizeof expected);
        CHECK(memcmp(found, expected, sizeof expected) == 0);
        return;
    }
    write_script("files/inner", own_path, "one two");
    write_script("files/outer", "files/inner", "three");
    CHECK(execl("files/outer", "ignored", "four", NULL) == 0);
}
