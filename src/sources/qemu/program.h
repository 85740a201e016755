/* A user-mode guest: its processes, and what their threads log. Functions return 0 or an error. */
#pragma once

#include "sources/qemu/thread.h"

struct qemu_process;

/* The writer of one lane. */
struct qemu_task {
    struct qemu_thread thread;
    struct qemu_process *process;
    uint32_t lane, tid;
    uint64_t syscall;   /* the one that it is in, or SKY_UNKNOWN */
    uint64_t argument;  /* its first */
    uint64_t last_time; /* of its last record */
};

struct qemu_process {
    struct qemu_view view;
    uint32_t pid, index;
    SKY_VEC(struct qemu_task *) tasks;
    bool has_status;
    int status;
};

struct qemu_program {
    struct qemu_code *code;
    struct sky_bytes command;
    SKY_VEC(struct qemu_process *) processes; /* those that have tasks */
    struct sky_map indexes;                   /* from pid to the index of the newest such process */
};

int qemu_program_add_task(struct qemu_program *program, const struct qemu_lane_definition *lane);
/* Takes any record between blocks. */
void qemu_task_record(struct qemu_task *task, enum qemu_record kind, const uint64_t *words);
/* Whether the task has asked to end alone, and has. */
bool qemu_task_has_exited(const struct qemu_task *task);
/* Ends and frees such a task. */
int qemu_program_end_task(struct qemu_task *task);
/* The same for a process that is gone, and all its tasks, whose lanes must have been read. */
int qemu_program_end_process(struct qemu_program *program, struct qemu_process *process);
void qemu_program_free(struct qemu_program *program);
