/* Parses "key=value" settings, and overruns a buffer on the stack when a value is long. */
#include <stdio.h>
#include <string.h>

__attribute__((noinline)) static void copy_value(char *to, const char *from)
{
    while ((*to++ = *from++))
        ;
}

__attribute__((noinline)) static int parse_setting(const char *setting)
{
    char value[16];
    const char *equals = strchr(setting, '=');
    if (!equals)
        return 0;
    copy_value(value, equals + 1);
    return strcmp(value, "on") == 0;
}

__attribute__((noinline)) static int count_enabled(char **settings)
{
    int enabled = 0;
    while (*settings)
        enabled += parse_setting(*settings++);
    return enabled;
}

int main(int argc, char **argv)
{
    printf("%d of %d enabled\n", count_enabled(argv + 1), argc - 1);
    return 0;
}
