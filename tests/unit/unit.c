#include "unit.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/arena.h"

static char scratch[] = "/tmp/skytrace-test-XXXXXX";
static struct sky_arena paths;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void remove_scratch(void)
{
    nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

const char *unit_path(const char *name)
{
    if (!paths.block) {
        assert_non_null(mkdtemp(scratch));
        atexit(remove_scratch);
    }
    const char *path = sky_arena_printf(&paths, "%s/%s", scratch, name);
    assert_non_null(path);
    return path;
}
