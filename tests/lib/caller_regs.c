/*
 * Checks snapshots against what the compiler itself says about each frame. Built for every
 * architecture, with and without optimisation and frame pointers, so it uses only libc.
 */
#include <alloca.h>
#include <pthread.h>
#include <string.h>

#include <skytrace/mark.h>
#include <skytrace/regs.h>

#include "check.h"

/* SPARC V9 allows up to 32 register windows. */
enum {
    DEPTH = 70,
    MAX_CHAIN = 128
};

#define REAL_FRAME __attribute__((noinline))
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")
#define RETURN_ADDRESS() ((uint64_t)__builtin_extract_return_addr(__builtin_return_address(0)))

#if defined(__sparc__)
enum {
    CALL_TO_RETURN = 8,
    CALL_TO_NEXT = 4,
    STACK_BIAS = 2047
};
static const uint64_t kernel_status_flip = 1 << 10;
#elif defined(__powerpc64__)
enum {
    CALL_TO_RETURN = 4,
    CALL_TO_NEXT = 4,
    STACK_BIAS = 0
};
static const uint64_t kernel_status_flip = 1 << 14;
#elif defined(__aarch64__)
enum {
    CALL_TO_RETURN = 4,
    CALL_TO_NEXT = 4,
    STACK_BIAS = 0
};
static const uint64_t kernel_status_flip = 5;
#else
enum {
    CALL_TO_RETURN = 1,
    CALL_TO_NEXT = 1,
    STACK_BIAS = 0
};
static const uint64_t kernel_status_flip = UINT64_C(3) << 32;
#endif

/* Level 0 is the innermost call. */
static struct level {
    uint64_t return_address;
    uint64_t variable; /* the address of one in its frame */
    struct sky_regs own;
} levels[DEPTH];

static void check_level(const struct sky_regs *regs, unsigned skip)
{
    uint64_t chain[MAX_CHAIN];
    size_t depth = sky_call_chain(regs, chain, MAX_CHAIN);

    CHECK(regs->pc + CALL_TO_RETURN == levels[skip - 1].return_address);
    CHECK(regs->next_pc == regs->pc + CALL_TO_NEXT);
    CHECK(regs->sp == levels[skip].own.sp);
    CHECK(regs->sp + STACK_BIAS > levels[skip - 1].variable);
    CHECK(regs->sp + STACK_BIAS <= levels[skip].variable);
#if !defined(__x86_64__) || !defined(__OPTIMIZE__)
    CHECK(regs->fp == levels[skip].own.fp); /* optimised x86-64 code uses rbp for anything */
#endif
    CHECK(!sky_regs_in_kernel(regs));
    CHECK(depth > DEPTH - skip && depth < DEPTH - skip + 8);
    CHECK(chain[0] == regs->pc);
    for (unsigned level = skip; level < DEPTH; level++)
        CHECK(chain[1 + level - skip] == levels[level].return_address);
}

static REAL_FRAME void descend(unsigned level);

/* A call through this cannot be cloned or turned into a loop. */
static void (*volatile descend_further)(unsigned) = descend;

static REAL_FRAME void descend(unsigned level)
{
    struct sky_regs regs;

    levels[level].return_address = RETURN_ADDRESS();
    levels[level].variable = (uint64_t)&regs;
    CHECK(sky_fetch_caller_regs(&levels[level].own, 0) == 0);
    if (level > 0) {
        descend_further(level - 1);
        KEEP_FRAME();
        return;
    }
    /* Deepest first, while the newest frames are still in register windows. */
    for (unsigned skip = DEPTH - 1; skip > 0; skip--) {
        CHECK(sky_fetch_caller_regs(&regs, skip) == 0);
        check_level(&regs, skip);
    }
    CHECK(sky_fetch_caller_regs(&regs, 1000) == -1);
    CHECK(regs.sp == levels[0].own.sp);
}

static inline __attribute__((always_inline)) void inlined_probe(struct sky_regs *regs)
{
    sky_fetch_caller_regs(regs, 0);
}

/* The linker brackets a section that is named like an identifier. */
extern const char host_start[] __asm__("__start_host_code");
extern const char host_end[] __asm__("__stop_host_code");

static REAL_FRAME __attribute__((section("host_code"))) void host_of_inlined_probes(size_t room)
{
    struct sky_regs first;
    struct sky_regs second;
    uint64_t chain[3] = {0};

    inlined_probe(&first);
    inlined_probe(&second);
    CHECK(first.pc >= (uint64_t)host_start && second.next_pc < (uint64_t)host_end);
    CHECK(first.pc < first.next_pc && first.next_pc <= second.pc);

    /* A snapshot still starts the right chain after its function has moved the stack pointer. */
    char *scratch = alloca(room);

    memset(scratch, 0xff, room);
    __asm__ volatile("" : : "r"(scratch) : "memory");
    CHECK(sky_call_chain(&first, chain, 2) == 2);
    CHECK(chain[0] == first.pc && chain[1] == RETURN_ADDRESS() && chain[2] == 0);
    CHECK(sky_call_chain(&first, chain, 0) == 0);

    first.status ^= kernel_status_flip;
    CHECK(sky_regs_in_kernel(&first));
}

static REAL_FRAME void probe_in_tail_position(struct sky_regs *regs)
{
    levels[0].return_address = RETURN_ADDRESS();
    sky_fetch_caller_regs(regs, 1);
}

/* On x86-64 a leaf keeps these below its stack pointer. */
static REAL_FRAME long leaf_with_marks(void)
{
    volatile long values[4] = {1, 2, 3, 4};

    sky_region_start();
    sky_mark("leaf");
    sky_region_stop();
    return values[0] + values[1] + values[2] + values[3];
}

static void *check_all(void *unused)
{
    static volatile size_t room = 1000;
    struct sky_regs regs;

    descend_further(DEPTH - 1);
    host_of_inlined_probes(room);
    probe_in_tail_position(&regs);
    CHECK(regs.pc + CALL_TO_RETURN == levels[0].return_address);
    CHECK(leaf_with_marks() == 10);
    return unused;
}

int main(void)
{
    pthread_t thread;

    check_all(NULL);
    CHECK(pthread_create(&thread, NULL, check_all, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
    puts("snapshots are right");
    return 0;
}
