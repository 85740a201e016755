/*
 * A whole machine, whose CPUs take turns in one lane. Each task of the guest's kernel becomes a
 * thread, numbered in the order of appearance, so that its flow and its calls simply go on
 * wherever and whenever it next runs. Functions return 0 or a sky_error.
 */
#pragma once

#include "sources/qemu/thread.h"

struct qemu_machine_task;

struct qemu_cpu {
    struct qemu_machine_task *task; /* NULL from a switch until the next block */
    uint64_t out_key, in_key, switch_time;
    bool started;
    bool switching; /* at the next branch */
};

struct qemu_machine {
    struct qemu_view view;
    SKY_VEC(struct qemu_cpu) cpus;
    uint32_t cpu;
    struct sky_map asleep; /* from key to task */
    uint32_t task_count;
    uint32_t first_process;
    bool joined_late; /* the kernel was up when logging began */
    bool stopped;
};

int qemu_machine_open(struct qemu_machine *machine, struct qemu_code *code);
/* Like qemu_thread_run(), but returns a negative sky_error on failure. */
ssize_t qemu_machine_run(struct qemu_machine *machine, const uint32_t *words, size_t count);
/* Takes any record between blocks but the port's. */
int qemu_machine_record(struct qemu_machine *machine, enum qemu_record kind, const uint64_t *words);
/* Logging begins in a running kernel. The task that asked for it becomes the first thread. */
int qemu_machine_start(struct qemu_machine *machine);
/* Ends every task's flow, and ignores whatever follows. */
int qemu_machine_stop(struct qemu_machine *machine);
void qemu_machine_free(struct qemu_machine *machine);
