/* A forked child starts with its parent's chain; a thread starts with none. */
#include "probe.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

PROBE(probe_child)
PROBE(probe_grandchild)
PROBE(probe_thread)

KEEP static void spawn(int generation)
{
    if (fork() != 0) {
        wait(NULL);
        return;
    }
    if (generation == 1) {
        probe_child();
        spawn(2);
    } else {
        probe_grandchild();
    }
    _exit(0);
}

KEEP static void *worker(void *argument)
{
    probe_thread();
    return argument;
}

int main(void)
{
    pthread_t thread;
    spawn(1);
    return pthread_create(&thread, NULL, worker, NULL) || pthread_join(thread, NULL);
}
