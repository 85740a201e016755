/* Reads from /proc before and after it runs its arguments as a child, and then fails. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    char text[4096];
    int status;
    ssize_t size = read(open("/proc/version", O_RDONLY), text, sizeof text);
    if (argc < 2 || size <= 0 || write(STDOUT_FILENO, text, size) != size)
        return 1;
    if (fork() == 0)
        _exit(execv(argv[1], argv + 1));
    if (wait(&status) < 0 || status || read(open("/proc/self/status", O_RDONLY), text, 1) != 1)
        return 2;
    if (access("/sys/kernel", F_OK) < 0 || access("/dev/null", W_OK) < 0)
        return 3;
    fputs("a complaint\n", stderr);
    return 5;
}
