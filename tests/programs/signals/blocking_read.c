/* A blocking read restarts with SA_RESTART, fails without, and never notices an ignored signal. */
#include "check.h"

static int channel[2];
static int signal_to_send;

static void disturb_then_write(void)
{
    int expected = signals_seen + (signal_to_send == SIGUSR1);
    wait_until_blocked_in(getpid(), SYS_read);
    tgkill(getpid(), getpid(), signal_to_send);
    while (signals_seen != expected)
        sched_yield();
    usleep(2000);
    CHECK(write(channel[1], "x", 1) == 1);
}

static bool read_is_interrupted_by(int signal)
{
    char byte;
    signal_to_send = signal;
    CHECK(pipe(channel) == 0);
    pthread_t thread = start_thread(disturb_then_write);
    ssize_t result = read(channel[0], &byte, 1);
    CHECK(result == 1 || errno == EINTR);
    join(thread);
    return result < 0;
}

void test(const char *argument UNUSED)
{
    handle(SIGUSR1, count_signal, SA_RESTART);
    CHECK(!read_is_interrupted_by(SIGUSR1));
    handle(SIGUSR1, count_signal, 0);
    CHECK(read_is_interrupted_by(SIGUSR1));
    signal(SIGUSR2, SIG_IGN);
    CHECK(!read_is_interrupted_by(SIGUSR2));
    CHECK(!read_is_interrupted_by(SIGWINCH));
    signal(SIGSEGV, SIG_IGN);
    CHECK(!read_is_interrupted_by(SIGSEGV));
    signal(SIGSEGV, SIG_DFL);
    set_blocked(SIGSEGV, true);
    CHECK(!read_is_interrupted_by(SIGSEGV));
}
