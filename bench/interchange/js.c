/* Runs a script with Duktape, and prints its value. */
#include <duktape.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    static char script[1 << 16];
    FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
    if (!file)
        return 2;
    size_t size = fread(script, 1, sizeof script, file);
    duk_context *context = duk_create_heap_default();
    int failed = duk_peval_lstring(context, script, size);
    puts(duk_safe_to_string(context, -1));
    return failed != 0;
}
