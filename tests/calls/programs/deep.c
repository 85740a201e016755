/* Recurses as deep as its argument says, then works at the bottom. */
#include "probe.h"

#include <stdlib.h>

PROBE(probe_bottom)

KEEP static void spin(long turns)
{
    for (long i = 0; i < turns; i++)
        probe_bottom();
    NO_TAIL_CALL();
}

KEEP static void descend(long depth, long turns)
{
    if (depth > 1)
        descend(depth - 1, turns);
    else
        spin(turns);
    NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    descend(strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10));
    return 0;
}
