/*
 * A toy machine that runs a seeded random program, in x86-64 or SPARC encoding, and writes its
 * trace. It has its own idea of what each instruction does, and keeps a plain log to compare with.
 */
#pragma once

#include "base/vec.h"
#include "flow/cursor.h"

enum {
    TOY_THREADS = 3
};

struct toy_plan {
    uint64_t seed;
    enum sky_arch arch;
    unsigned threads;
    unsigned cells;      /* the size of the program */
    uint64_t length;     /* instructions, in all threads */
    unsigned event_rate; /* one instruction in this many meets a signal, a rewrite or an exec */
    bool rewrites;       /* false keeps the code fixed */
};

struct toy_insn {
    uint32_t address;
    uint32_t hash; /* of its bytes */
};

struct toy_log {
    SKY_VEC(struct toy_insn) insns;
    SKY_VEC(uint64_t) events; /* their positions; each has its index plus 1 as its time */
};

struct toy {
    struct toy_log logs[TOY_THREADS];
};

void toy_run(struct toy *toy, const struct toy_plan *plan, const char *path);
void toy_free(struct toy *toy);

/* An instruction of a block, as the log would have it. */
struct toy_insn toy_insn_of(const struct sky_block *block, unsigned index);

/* Fails unless the rest of the cursor's range is [from, to) of the log. Positions in the cursor
 * are `shift` less than in the log. */
void toy_expect(const struct toy_log *log, struct sky_cursor *cursor, uint64_t from, uint64_t to,
                uint64_t shift);
