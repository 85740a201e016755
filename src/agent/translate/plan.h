/* The first step of translation: which instructions make up a fragment, and its blocks. */
#pragma once

#include "agent/translate/cache.h"
#include "agent/translate/decode.h"

#pragma GCC visibility push(hidden)

enum {
    PLAN_BYTES = 1024,
    PLAN_INSNS = 160,
    MAX_BLOCK_INSNS = 100, /* so that a count fits a byte */
};

struct insn {
    const struct shape *shape;
    uint16_t offset;
    uint16_t host_offset; /* of a leader, once it has been emitted */
    bool leads;           /* a block starts here */
    bool owing;           /* and is entered with a limit check due */
    bool hooked;
    bool shared; /* a call that another fragment has already */
};

struct plan {
    uint64_t pc;
    enum variant variant;
    bool checked;
    size_t size;
    uint64_t end_of_pages; /* past those that the fragment has code in */
    unsigned count;
    struct insn insns[PLAN_INSNS + 1]; /* the one past the last only leads */
    uint8_t bytes[PLAN_BYTES + 32];
};

/* Why there is no code at an address. */
struct fetch_fault {
    int signal;
    uint64_t address;
};

/* With the lock. False if not even one instruction can be fetched. */
bool plan_make(struct plan *plan, struct thread *thread, uint64_t pc, enum variant variant,
               struct fetch_fault *fault);

/* The instruction at an address, or NULL. */
struct insn *plan_find(struct plan *plan, uint64_t pc);

static inline uint64_t insn_pc(const struct plan *plan, const struct insn *insn)
{
    return plan->pc + insn->offset;
}

static inline uint64_t insn_next_pc(const struct plan *plan, const struct insn *insn)
{
    return insn_pc(plan, insn) + insn->shape->size;
}

/* Of a direct branch. */
uint64_t insn_target(const struct plan *plan, const struct insn *insn);
enum insn_kind insn_kind(const struct plan *plan, const struct insn *insn);

static inline bool kind_jumps_directly(enum insn_kind kind)
{
    return kind >= INSN_BRANCH && kind <= INSN_JUMP;
}

static inline bool kind_calls(enum insn_kind kind)
{
    return kind == INSN_CALL || kind == INSN_INDIRECT_CALL;
}

#pragma GCC visibility pop
