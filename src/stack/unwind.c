#include "stack/unwind.h"

#include "base/companion.h"

int sky_unwind(pid_t pid, struct sky_unwound_thread *threads, size_t count)
{
    for (size_t i = 0; i < count; i++)
        threads[i].size = 0;
    typeof(sky_unwind_with_libdw) *unwind =
        sky_module_symbol("unwind", "sky_unwind_with_libdw", "libdw (libdw-dev)");
    return unwind ? unwind(pid, threads, count) : SKY_ERR_UNSUPPORTED;
}
