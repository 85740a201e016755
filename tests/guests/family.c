/* Threads and a child process each call leaf() a known number of times; then it may exec. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noinline)) static void leaf(volatile int *counter)
{
    ++*counter;
}

static void *work(void *argument)
{
    int counter = 0;
    for (int i = 0; i < 100000; i++)
        leaf(&counter);
    return argument;
}

int main(int argc, char **argv)
{
    pthread_t threads[3];
    int status;
    /* After a shared mapping, QEMU keeps its translations when the first thread starts. */
    if (mmap(NULL, 1, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
        return 1;
    work(NULL);
    if (fork() == 0)
        _exit(work(NULL) ? 1 : 3);
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    wait(&status);
    if (argc > 1)
        execv(argv[1], argv + 1);
    return WEXITSTATUS(status);
}
