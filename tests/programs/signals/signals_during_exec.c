/* Signals that arrive during fork and exec are neither lost nor fatal to the tracing. */
#include "check.h"

static void exec_again(void)
{
    set_timer(100);
    exec_self("child");
}

static void fork_in_handler(HANDLER_PARAMETERS)
{
    if (fork() == 0)
        signals_seen = -1;
    work();
}

void test(const char *argument)
{
    if (argument)
        return;
    signal(SIGALRM, SIG_IGN);
    for (int i = 0; i < 10; i++) {
        pid_t child = start_child(exec_again);
        int status;
        while (waitpid(child, &status, WNOHANG) == 0) {
            kill(child, SIGWINCH);
            usleep(50);
        }
        CHECK(status == 0);
    }

    int status;
    handle(SIGUSR1, fork_in_handler, 0);
    raise(SIGUSR1);
    if (signals_seen < 0)
        _exit(2);
    CHECK(wait(&status) > 0 && WEXITSTATUS(status) == 2);
}
