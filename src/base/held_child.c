#include "base/held_child.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

static _Noreturn void wait_and_exec(int socket, char *const argv[], const sigset_t *mask)
{
    char go;

    if (read(socket, &go, 1) == 1) {
        sigprocmask(SIG_SETMASK, mask, NULL);
        execvp(argv[0], argv);

        int error = errno;

        send(socket, &error, sizeof error, MSG_NOSIGNAL);
    }
    _exit(1);
}

int sky_held_child_start(struct sky_held_child *child, char *const argv[], const sigset_t *mask)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return sky_fail_errno("socketpair");
    *child = (struct sky_held_child){.pid = fork(), .socket = ends[0]};
    if (child->pid == 0) {
        close(ends[0]);
        wait_and_exec(ends[1], argv, mask);
    }

    int result = child->pid < 0 ? sky_fail_errno("fork") : 0;

    close(ends[1]);
    if (result < 0)
        close(ends[0]);
    return result;
}

int sky_held_child_release(struct sky_held_child *child)
{
    int error = 0;

    /* A successful exec closes the other end, and leaves `error` alone. */
    if (send(child->socket, "", 1, MSG_NOSIGNAL) < 0 ||
        recv(child->socket, &error, sizeof error, MSG_WAITALL) < 0)
        error = errno;
    close(child->socket);
    return error;
}
