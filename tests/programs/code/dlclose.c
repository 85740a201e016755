/*
 * Two libraries take turns at one address, each under its own names.
 * Check: lists_in_order "mov.*0x1111" "mov.*0x2222"
 * Check: runs plugin_1111 6
 * Check: runs plugin_2222 4
 */
#include "check.h"

#include <dlfcn.h>

static void *use(const char *path, int value, int calls)
{
    void *library = dlopen(path, RTLD_NOW);
    CHECK(library);
    void *entry = dlsym(library, "entry");
    while (calls--)
        CHECK(call(entry) == value);
    CHECK(dlclose(library) == 0);
    return entry;
}

void test(const char *argument UNUSED)
{
    void *first = use("./libplugin1111.so", 0x1111, 3);
    CHECK(use("./libplugin2222.so", 0x2222, 2) == first);
}
