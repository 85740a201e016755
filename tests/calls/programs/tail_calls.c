/* Tail calls, direct and through a table, and a call into the C library through the PLT. */
#include "probe.h"

#include <stdlib.h>

PROBE(probe_tail)
PROBE(probe_after)
PROBE(probe_cycle)
PROBE(probe_threaded)
PROBE(probe_callback)

KEEP static void last(void)
{
    probe_tail();
    NO_TAIL_CALL();
}
KEEP static void middle(void)
{
    last();
}
KEEP static void first(void)
{
    middle();
}

KEEP static void odd(int n);

KEEP static void even(int n)
{
    if (n > 0) {
        odd(n - 1);
        return;
    }
    probe_cycle();
    NO_TAIL_CALL();
}

KEEP static void odd(int n)
{
    even(n - 1);
}

typedef void handler(const char *code);
static handler *const handlers[3];
KEEP static void op_a(const char *code)
{
    handlers[*code - 'a'](code + 1);
}
KEEP static void op_b(const char *code)
{
    handlers[*code - 'a'](code + 1);
}
KEEP static void op_stop(const char *code)
{
    (void)code;
    probe_threaded();
    NO_TAIL_CALL();
}
static handler *const handlers[3] = {op_a, op_b, op_stop};
KEEP static void interpret(const char *code)
{
    handlers[*code - 'a'](code + 1);
}

KEEP static void on_exit_callback(void)
{
    probe_callback();
    NO_TAIL_CALL();
}

int main(void)
{
    first();
    even(100000);
    interpret("abbababc");
    probe_after();
    if (atexit(on_exit_callback) != 0)
        return 1;
    exit(0);
}
