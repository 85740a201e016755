/* SIGSEGV may be blocked or ignored: one that is sent waits or vanishes, and a real fault kills. */
#include "check.h"

static void fault(void)
{
    call(NULL);
}

/* Makes a tracer take faults of its own, if it uses any: for changed code or full buffers. */
static void keep_busy(void)
{
    uint8_t *code = map_pages(1, PROT_ALL);
    for (int i = 0; i < 20000; i++) {
        if (i < 20) {
            write_function(code, i);
            CHECK(call(code) == i);
        }
        work();
    }
}

void test(const char *argument UNUSED)
{
    sigset_t pending;
    handle(SIGSEGV, count_signal, 0);
    set_blocked(SIGSEGV, true);
    keep_busy();
    CHECK(run_child(fault) == 128 + SIGSEGV);
    raise(SIGSEGV);
    keep_busy();
    CHECK(sigpending(&pending) == 0 && sigismember(&pending, SIGSEGV) && signals_seen == 0);
    set_blocked(SIGSEGV, false);
    CHECK(signals_seen == 1);

    signal(SIGSEGV, SIG_IGN);
    raise(SIGSEGV);
    keep_busy();
    CHECK(run_child(fault) == 128 + SIGSEGV && signal(SIGSEGV, SIG_DFL) == SIG_IGN);
}
