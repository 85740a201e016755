#include "base/companion.h"

#include <dlfcn.h>
#include <libgen.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The executable or shared library that holds this code. */
static const char *companion_host(void)
{
    Dl_info info;
    struct link_map *host = NULL;
    dladdr1((void *)companion_host, &info, (void **)&host, RTLD_DL_LINKMAP);
    return host && *host->l_name ? host->l_name : "/proc/self/exe";
}

int sky_companion_path(const char *name, char path[PATH_MAX])
{
    static const char *const places[] = {"lib/skytrace", "../lib/skytrace"};
    char host[PATH_MAX];
    if (!realpath(companion_host(), host))
        return sky_fail_errno("cannot tell where skytrace is installed");
    const char *folder = dirname(host);
    for (size_t i = 0; i < SKY_COUNT_OF(places); i++)
        if (snprintf(path, PATH_MAX, "%s/%s/%s", folder, places[i], name) < PATH_MAX &&
            access(path, R_OK) == 0)
            return 0;
    return sky_fail(SKY_ERR_NOT_FOUND, "%s is missing from this installation (looked for %s)", name,
                    path);
}

void *sky_module_symbol(const char *module, const char *symbol, const char *library)
{
    char name[NAME_MAX], path[PATH_MAX];
    snprintf(name, sizeof name, "%s.so", module);
    if (sky_companion_path(name, path) < 0) {
        sky_fail(SKY_ERR_UNSUPPORTED, "this needs %s, and skytrace was built without it", library);
        return NULL;
    }
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    void *address = handle ? dlsym(handle, symbol) : NULL;
    if (!address)
        sky_fail(SKY_ERR_UNSUPPORTED, "this needs %s: %s", library, dlerror());
    return address;
}
