/* The statements that random programs are made of. */
#pragma once

#include <stddef.h>

/* What a statement needs from the program around it, or from the processor. */
enum need {
    NEEDS_NESTING = 1 << 0,
    NEEDS_CALLEE = 1 << 1,
    NEEDS_FAULTS = 1 << 2,
    NEEDS_GS = 1 << 3,
    NEEDS_LOW_ADDRESSES = 1 << 4,
    NEEDS_BMI = 1 << 5,
    NEEDS_AVX2 = 1 << 6,
    NEEDS_AVX512 = 1 << 7,
};

/*
 * `text` is AT&T assembly with these placeholders:
 *
 *   @qN @dN @wN @bN  register N in 64, 32, 16 or 8 bits; 0 to 2 differ, 3 may equal any of them
 *   @x @y @z @k      any xmm, ymm, zmm or mask register
 *   @m @v            memory of up to 8 or 64 bytes, in any addressing mode; only valid before the
 *                    statement changes a register
 *   @r               RIP-relative memory
 *   @i @s            a 32-bit and a 6-bit immediate
 *   @o @h @c         an arithmetic operation, a shift, a condition
 *   @LN              the statement's own label N
 *   @n               the statement's own 8-byte variable, which starts a loop as 1 to 4
 *   @B               a block of further statements
 *   @F               a function that may be called
 */
struct form {
    unsigned weight;
    unsigned needs;
    const char *text;
};

extern const struct form forms[];
extern const size_t form_count;
