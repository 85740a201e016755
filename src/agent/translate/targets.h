/*
 * Where indirect branches land. A branch goes through a lookup table, by the low 16 bits of its
 * target, to a pad: code that checks the whole address, logs its id and runs on. A table of all
 * targets backs the lookup tables. All need the lock.
 */
#pragma once

#include "agent/thread.h"

#pragma GCC visibility push(hidden)

enum target_kind {
    TARGET_RETURN,
    TARGET_JUMP /* or call */
};

/* Both lookup tables, in the order of their kinds. The address fits a 32-bit displacement. */
extern uint64_t *lookup_tables;

void targets_reset(void);
void targets_release(void);
bool targets_overlap(uint64_t start, uint64_t end);

/* Writes the id of a target as it is logged, and returns its size. */
size_t target_id(struct thread *thread, uint64_t pc, enum target_kind kind, uint8_t id[4]);
/* The address of the id at *log, which is moved past it. */
uint64_t target_read(const uint8_t **log);
uint32_t target_count(void);

/* Emits a pad for `pc`. Its log store ends it. */
uint8_t *target_emit_pad(struct thread *thread, uint8_t *at, uint64_t pc, enum target_kind kind,
                         const uint8_t *missed);
void target_publish(uint64_t pc, enum target_kind kind, uint8_t *pad);
void target_withdraw(uint64_t pc, enum target_kind kind, uint8_t *pad);

#pragma GCC visibility pop
