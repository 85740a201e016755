/*
 * How a program talks to the recorder: an eight-byte x86-64 no-op that the translator recognises.
 *
 *     0F 1F 84 00 <op> 59 4B 53        nopl SKY_MAGIC_BASE+op(%rax,%rax,1)
 *
 * This header includes nothing, so that freestanding code can use it.
 */
#ifndef SKYTRACE_MAGIC_H
#define SKYTRACE_MAGIC_H

/* The no-op is these two little-endian 32-bit words: the opcode, then the base plus an op. */
#define SKY_MAGIC_OPCODE 0x00841F0F
#define SKY_MAGIC_BASE 0x534B5900
#define SKY_MAGIC_LENGTH 8

enum sky_magic_op {
    /* rdi: the name, NUL-terminated. rsi: five words (pc, next pc, sp, fp, status), or 0. */
    SKY_MAGIC_MARK = 1,
    SKY_MAGIC_REGION_START = 2,
    SKY_MAGIC_REGION_STOP = 3,
};

#endif
