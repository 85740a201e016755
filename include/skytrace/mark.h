/*
 * Marks and regions for `skytrace record`. They are inline and need no library. When the program
 * is not being recorded, and on other CPUs than x86-64, they do nothing.
 */
#ifndef SKYTRACE_MARK_H
#define SKYTRACE_MARK_H

#include <skytrace/magic.h>
#include <skytrace/regs.h>

#ifdef __x86_64__
#define SKY_SIGNAL_RECORDER(op, first, second)                                                     \
    __asm__ __volatile__(".long %c0, %c1"                                                          \
                         :                                                                         \
                         : "i"(SKY_MAGIC_OPCODE), "i"(SKY_MAGIC_BASE + (op)), "D"(first),          \
                           "S"(second)                                                             \
                         : "memory")
#else
#define SKY_SIGNAL_RECORDER(op, first, second) ((void)(first), (void)(second))
#endif

/* Puts a named event in the trace, with a snapshot of the caller's choice, or none for NULL. */
SKY_INLINE void sky_mark_at(const char *name, const struct sky_regs *regs)
{
    SKY_SIGNAL_RECORDER(SKY_MAGIC_MARK, name, regs);
}

/* Puts a named event in the trace, with a snapshot of the calling function. */
SKY_INLINE void sky_mark(const char *name)
{
    struct sky_regs regs;

    sky_regs_here(&regs);
    sky_mark_at(name, &regs);
}

/* Starts and stops the recording of a region of interest. */
SKY_INLINE void sky_region_start(void)
{
    SKY_SIGNAL_RECORDER(SKY_MAGIC_REGION_START, 0, 0);
}

SKY_INLINE void sky_region_stop(void)
{
    SKY_SIGNAL_RECORDER(SKY_MAGIC_REGION_STOP, 0, 0);
}

#endif
