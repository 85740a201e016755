/* Queued signals all arrive, in order and with their values, while the receiver is busy. */
#include "check.h"

enum {
    SIGNALS = 3000
};

static pthread_t receiver;

static void receive(HANDLER_PARAMETERS)
{
    CHECK(info->si_code == SI_QUEUE && info->si_value.sival_int == signals_seen);
    count_signal(number, info, context);
}

static void send_all(void)
{
    for (int i = 0; i < SIGNALS; i++) {
        while (pthread_sigqueue(receiver, SIGRTMIN, (union sigval){.sival_int = i}) == EAGAIN)
            sched_yield();
        if (i % 100 == 0)
            usleep(100);
    }
}

void test(const char *argument UNUSED)
{
    receiver = pthread_self();
    handle(SIGRTMIN, receive, 0);
    pthread_t sender = start_thread(send_all);
    while (signals_seen < SIGNALS) {
        work();
        getppid();
    }
    join(sender);
}
