/* Runs a program under the agent, or attaches to one, and writes its trace or counts. */
#pragma once

#include <sys/types.h>

#include "agent/session.h"
#include "base/error.h"

struct sky_record_hook {
    const char *function;
    enum hook_action action;
    bool found; /* set once a module has it */
};

struct sky_record_options {
    char **command; /* or NULL, to attach to `pid` */
    pid_t pid;
    uint64_t duration;  /* nanoseconds until detaching; 0 for no limit */
    const char *output; /* NULL to count */
    uint64_t last;      /* keeps only about this many instructions of each thread; 0 for all */
    struct session_options agent;
    bool fixed_layout; /* no address randomisation */
    struct sky_record_hook *hooks;
    size_t hook_count;
    /* Tells the user something while the program runs. */
    void (*note)(const char *format, ...) SKY_PRINTF(1, 2);
};

struct sky_record_result {
    int exec_error;  /* an errno value, if the command could not be run */
    int status;      /* the command's, as wait(2) gives it */
    bool any_signal; /* some process died of one */
    uint64_t processes, threads;
    uint64_t instructions; /* when counting */
    uint64_t branches;     /* when tracing */
    uint64_t size;
    char incomplete[256];             /* why, or "" */
    char write_error[SKY_ERROR_SIZE]; /* the program ran on regardless */
};

/*
 * Returns once every traced process has ended or has been left to run natively. Takes over this
 * process's signals and children for good. On an error the program has not been started or changed,
 * and an earlier file at `output` is intact.
 */
int sky_record(const struct sky_record_options *options, struct sky_record_result *result);
