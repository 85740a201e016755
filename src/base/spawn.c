#include "base/spawn.h"

#include <errno.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

static int spawn_add_actions(posix_spawn_file_actions_t *actions,
                             const struct sky_spawn_options *options)
{
    const int streams[] = {options->input, options->output, options->errors};
    int error = 0;
    for (int fd = 0; fd < 3 && !error; fd++)
        if (streams[fd])
            error = posix_spawn_file_actions_adddup2(actions, streams[fd], fd);
    /* Duplicating a descriptor onto itself clears close-on-exec. */
    for (size_t i = 0; i < options->keep_count && !error; i++)
        error = posix_spawn_file_actions_adddup2(actions, options->keep[i], options->keep[i]);
    return error;
}

pid_t sky_spawn(char *const argv[], const struct sky_spawn_options *options)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    pid_t pid = 0;
    int error = options ? spawn_add_actions(&actions, options) : 0;
    if (!error)
        error = posix_spawnp(&pid, argv[0], &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    errno = error;
    return error ? sky_fail_errno("cannot run %s", argv[0]) : pid;
}

int sky_wait(pid_t pid)
{
    int status;
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
        return sky_fail_errno("cannot wait for process %d", pid);
    return status;
}

int sky_shell_status(int wait_status)
{
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

int sky_exec_failure_status(int error)
{
    return error == ENOENT || error == ENOTDIR ? 127 : 126;
}
