/* The reading end of the channel: hands each lane's words to the guest's model. */
#pragma once

#include "base/out.h"
#include "sources/qemu/emulation.h"
#include "sources/qemu/machine.h"
#include "sources/qemu/program.h"
#include "symbols/kallsyms.h"

struct qemu_receiver {
    struct sky_emulation *emulation;
    struct qemu_channel *channel;
    int channel_fd;
    struct qemu_code code;
    struct qemu_program program; /* one of these two is used */
    struct qemu_machine machine;
    uint32_t machine_lane;
    struct sky_kallsyms symbols;
    int symbols_fd; /* what the guest has sent of its own */
    struct sky_out modules, command;
};

/* All return a negative sky_error on failure. Free the receiver even if opening fails. */
int qemu_receiver_open(struct qemu_receiver *receiver, struct sky_emulation *emulation,
                       struct sky_writer *writer);
/* Reads what has been published. Returns whether there was anything. */
int qemu_receiver_drain(struct qemu_receiver *receiver);
/* A process has been waited for. */
int qemu_receiver_note_status(struct qemu_receiver *receiver, pid_t pid, int status);
/* Ends the threads and processes that are gone, and frees their lanes. */
int qemu_receiver_sweep(struct qemu_receiver *receiver);
/* QEMU has ended: writes the rest. */
int qemu_receiver_finish(struct qemu_receiver *receiver);
void qemu_receiver_free(struct qemu_receiver *receiver);
