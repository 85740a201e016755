/*
 * Signals, children and deaths. The main thread sleeps on a futex, which cannot be polled together
 * with descriptors, so another thread waits for those and only rings its bell.
 */
#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/recorder.h"

int news_open(struct recorder *recorder, sigset_t *previous)
{
    static const int numbers[] = {SIGCHLD, SIGINT,  SIGQUIT, SIGTERM, SIGHUP,
                                  SIGUSR1, SIGUSR2, SIGPIPE, SIGXFSZ};
    sigset_t caught;
    sigemptyset(&caught);
    for (size_t i = 0; i < SKY_COUNT_OF(numbers); i++)
        sigaddset(&caught, numbers[i]);
    sigprocmask(SIG_BLOCK, &caught, previous);
    /* These two are about our own output, and are no reason to stop. */
    sigdelset(&caught, SIGPIPE);
    sigdelset(&caught, SIGXFSZ);
    recorder->signal_fd = signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
    recorder->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (recorder->signal_fd < 0 || recorder->epoll_fd < 0 ||
        epoll_ctl(recorder->epoll_fd, EPOLL_CTL_ADD, recorder->signal_fd,
                  &(struct epoll_event){.events = EPOLLIN}))
        return sky_fail_errno("cannot wait for signals");
    return 0;
}

static void *news_run(void *argument)
{
    struct recorder *recorder = argument;
    for (;;) {
        poll(&(struct pollfd){.fd = recorder->epoll_fd, .events = POLLIN}, 1, -1);
        recorder->has_news = true;
        session_ring(&recorder->session->request_bell, 1);
        while (recorder->has_news == true)
            session_wait(&recorder->has_news, true, 1000000000);
    }
    return NULL;
}

int news_start(struct recorder *recorder)
{
    pthread_t thread;
    errno = pthread_create(&thread, NULL, news_run, recorder);
    return errno ? sky_fail_errno("cannot start a thread") : 0;
}

int news_watch(struct recorder *recorder, struct traced_process *process)
{
    process->pidfd = (int)syscall(SYS_pidfd_open, process->pid, 0);
    if (process->pidfd >= 0 &&
        epoll_ctl(recorder->epoll_fd, EPOLL_CTL_ADD, process->pidfd,
                  &(struct epoll_event){.events = EPOLLIN, .data.u32 = process->pid}) == 0)
        return 0;
    /* One that is gone already still has its slot to be read. */
    if (errno == ESRCH) {
        recorder->has_news = true;
        return 0;
    }
    return sky_fail_errno("cannot watch process %d", process->pid);
}

static void handle_signals(struct recorder *recorder)
{
    struct signalfd_siginfo info;
    while (read(recorder->signal_fd, &info, sizeof info) > 0) {
        int number = (int)info.ssi_signo;
        if (number == SIGCHLD)
            continue;
        if (number == SIGUSR1 && recorder->flight)
            flight_snapshot(recorder);
        else if (!recorder->root || recorder->root_ended)
            recorder->session->detaching = true;
        else if (info.ssi_code <= 0) /* what the terminal sends reaches the program by itself */
            kill(recorder->root, number);
    }
}

static void handle_children(struct recorder *recorder)
{
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
        if (WIFSTOPPED(status)) {
            exec_stopped(recorder, pid, status);
            continue;
        }
        struct traced_process *process = process_find(recorder, pid);
        if (process) {
            process->status = status;
            process->has_status = true;
        }
        if (pid == recorder->root && !recorder->root_ended) {
            recorder->result->status = status;
            recorder->root_ended = true;
        }
    }
    recorder->childless = pid < 0;
}

static void bury(struct recorder *recorder, struct traced_process *process)
{
    process->died = true;
    process_remove(recorder, process);
}

void news_handle(struct recorder *recorder)
{
    struct epoll_event events[64];
    int count = epoll_wait(recorder->epoll_fd, events, SKY_COUNT_OF(events), 0);
    handle_signals(recorder);
    /* What a process asked before it died comes first. */
    recorder_answer_requests(recorder);
    handle_children(recorder);
    for (int i = 0; i < count; i++) {
        struct traced_process *process = process_find(recorder, (pid_t)events[i].data.u32);
        if (process && poll(&(struct pollfd){.fd = process->pidfd, .events = POLLIN}, 1, 0) > 0)
            bury(recorder, process);
    }
    for (size_t i = recorder->processes.count; i--;)
        if (recorder->processes.items[i]->pidfd < 0)
            bury(recorder, recorder->processes.items[i]);
    recorder->has_news = false;
    syscall(SYS_futex, &recorder->has_news, FUTEX_WAKE, 1);
}
