// Throw, clean up, rethrow, and catch in the middle of a recursion.
#include "probe.h"

extern "C" {
PROBE(probe_cleanup)
PROBE(probe_rethrow)
PROBE(probe_caught)
PROBE(probe_recursion)

struct guard {
    ~guard()
    {
        probe_cleanup();
    }
};

KEEP static void thrower(bool really)
{
    if (really)
        throw 1;
}

KEEP static void cleaner()
{
    guard cleanup;
    thrower(true);
    __builtin_trap();
}

KEEP static void rethrower()
{
    try {
        cleaner();
    } catch (int) {
        probe_rethrow();
        throw;
    }
}

KEEP static void catcher()
{
    for (int i = 0; i < 20; i++) {
        try {
            rethrower();
        } catch (int) {
            probe_caught();
        }
    }
}

KEEP static void descend(int depth)
{
    thrower(depth == 6);
    if (depth == 2) {
        try {
            descend(depth + 1);
        } catch (int) {
            probe_recursion();
        }
    } else {
        descend(depth + 1);
    }
    NO_TAIL_CALL();
}
}

int main()
{
    catcher();
    descend(1);
}
