/*
 * Snapshots of where an event came from, on x86-64, aarch64, ppc64le and sparc64.
 *
 *     void log_event(void)
 *     {
 *         struct sky_regs regs;
 *         uint64_t chain[32];
 *
 *         sky_fetch_caller_regs(&regs, 1);            // the function that called log_event
 *         size_t depth = sky_call_chain(&regs, chain, 32);
 *     }
 *
 * Nothing here needs frame pointers. x86-64 and aarch64 follow the unwind tables; ppc64le follows
 * the back chain, and sparc64 the register windows.
 */
#ifndef SKYTRACE_REGS_H
#define SKYTRACE_REGS_H

#include <skytrace/api.h>
#include <stddef.h>
#include <stdint.h>

struct sky_regs {
    /* With skip 0, the instruction that took the snapshot. Further up, the call that is in
     * progress (on x86-64, where its length is unknown, the last byte of that call). */
    uint64_t pc;
    /* The instruction after pc. */
    uint64_t next_pc;
    /* As the register holds it: on sparc64 the frame lies 2047 bytes higher. */
    uint64_t sp;
    /* rbp, x29, the back chain on ppc64le, or the (biased) %fp. */
    uint64_t fp;
    /* RFLAGS with CS in bits 32 to 47, PSTATE, MSR or TSTATE, as far as user code can know them. */
    uint64_t status;
};

/* Moves a snapshot that the calling function has just taken `skip` frames up. Returns 0, or -1
 * with the snapshot unchanged if fewer frames can be found. */
SKY_API int sky_regs_unwind(struct sky_regs *regs, unsigned skip);

/* Stores the snapshot's pc and then the return addresses above it, at most `capacity` in all, and
 * returns how many. The snapshot's frame must still be live, on the calling thread. */
SKY_API size_t sky_call_chain(const struct sky_regs *regs, uint64_t *chain, size_t capacity);

/* Each variant claims to change the link register or the stack, so that the compiler sets the
 * frame up first. */
SKY_INLINE void sky_regs_here(struct sky_regs *regs)
{
#if defined(__x86_64__)
    uint64_t flags;
    uint64_t segment;

    /* The push must land below the red zone, which may hold the caller's variables. */
    __asm__ __volatile__("0: lea 0b(%%rip), %0\n"
                         "1: lea 1b(%%rip), %1\n"
                         "   lea -128(%%rsp), %%rsp\n"
                         "   pushfq\n"
                         "   pop %2\n"
                         "   lea 128(%%rsp), %%rsp\n"
                         "   mov %%cs, %k3"
                         : "=a"(regs->pc), "=c"(regs->next_pc), "=d"(flags), "=S"(segment));
    __asm__ __volatile__("mov %%rbp, %1\n"
                         "mov %%rsp, %0"
                         : "=a"(regs->sp), "=c"(regs->fp));
    regs->status = flags | segment << 32;
#elif defined(__aarch64__)
    __asm__ __volatile__("mov %2, x29\n"
                         "adr %0, .\n"
                         "mov %1, sp\n"
                         "mrs %3, nzcv"
                         : "=r"(regs->pc), "=r"(regs->sp), "=r"(regs->fp), "=r"(regs->status)
                         :
                         : "x30");
    regs->next_pc = regs->pc + 4;
#elif defined(__powerpc64__) && defined(__LITTLE_ENDIAN__)
    __asm__ __volatile__("bcl 20, 31, $+4\n"
                         "mflr %0\n"
                         "mr %1, 1\n"
                         "ld %2, 0(1)"
                         : "=r"(regs->pc), "=r"(regs->sp), "=r"(regs->fp)
                         :
                         : "lr");
    regs->next_pc = regs->pc + 4;
    /* Reading the MSR is privileged, but 64-bit, problem state and little-endian are certain. */
    regs->status = UINT64_C(1) << 63 | 1 << 14 | 1;
#elif defined(__sparc__) && defined(__arch64__)
    uint64_t conditions;
    uint64_t asi;

    __asm__ __volatile__("rd %%pc, %0\n"
                         "mov %%sp, %1\n"
                         "mov %%fp, %2\n"
                         "rd %%ccr, %3\n"
                         "rd %%asi, %4"
                         : "=r"(regs->pc), "=r"(regs->sp), "=r"(regs->fp), "=r"(conditions),
                           "=r"(asi)
                         :
                         : "l0");
    regs->next_pc = regs->pc + 4;
    regs->status = conditions << 32 | asi << 24;
#else
#error "libskytrace supports x86-64, aarch64, ppc64le and sparc64"
#endif
}

/* Takes a snapshot of the function that calls this (skip 0), of its caller (1), and so on. Skip 0
 * is inline code that needs no library; higher counts are of real frames, which a function that
 * was inlined or left by a tail call does not have. Returns as sky_regs_unwind(). */
SKY_INLINE int sky_fetch_caller_regs(struct sky_regs *regs, unsigned skip)
{
    int result = 0;

    sky_regs_here(regs);
    if (skip > 0) {
        result = sky_regs_unwind(regs, skip);
        __asm__ __volatile__(""); /* a tail call would give up the frame being described */
    }
    return result;
}

/* Whether the snapshot's status register says that the CPU was in kernel mode. */
SKY_INLINE int sky_regs_in_kernel(const struct sky_regs *regs)
{
#if defined(__x86_64__)
    return (regs->status >> 32 & 3) == 0; /* the privilege level in CS */
#elif defined(__aarch64__)
    return (regs->status >> 2 & 3) != 0; /* the exception level */
#elif defined(__powerpc64__)
    return (regs->status >> 14 & 1) == 0; /* MSR.PR */
#else
    return (regs->status >> 10 & 1) != 0; /* PSTATE.PRIV */
#endif
}

#endif
