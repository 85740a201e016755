/*
 * The program's registers while the stepper's C code runs, and the assembly that swaps them.
 *
 * A SPARC CPU runs a delay slot wherever the branch before it has pointed. So
 *
 *     jmpl %g2, %g0
 *     jmpl %g3, %g0
 *
 * runs the one instruction at %g2, in place, and comes back at %g3. The program's own %g2 and %g3
 * live here meanwhile; an instruction that names them runs from a stub, with their real values.
 */
#pragma once

#define CPU_REGISTERS 0
#define CPU_PC 256
#define CPU_LEFT 264
#define CPU_STUB 272
#define CPU_STACK 280
#define CPU_CCR 288
#define CPU_Y 296
#define CPU_ASI 304
#define CPU_FPRS 312
#define CPU_GSR 320
#define CPU_FSR 328
#define CPU_FLOATS 336
#define CPU_G2 (CPU_REGISTERS + 2 * 8)
#define CPU_G3 (CPU_REGISTERS + 3 * 8)

#ifndef __ASSEMBLER__

#include <stddef.h>
#include <stdint.h>

struct stepper_cpu {
    uint64_t registers[32]; /* %g0 to %i7 */
    /* What stepper_decide() asks for: `left` instructions in place, or else the stub. `pc` is that
     * of the instruction running in place, and afterwards the address past the last. */
    uint64_t pc, left;
    const uint32_t *stub;
    uint64_t stack; /* our own, with its bias */
    uint64_t ccr, y, asi, fprs, gsr, fsr;
    uint64_t floats[32];
};

_Static_assert(offsetof(struct stepper_cpu, pc) == CPU_PC, "cpu.S depends on the layout");
_Static_assert(offsetof(struct stepper_cpu, floats) == CPU_FLOATS, "cpu.S depends on the layout");

#pragma GCC visibility push(hidden)

extern struct stepper_cpu stepper_cpu;

/* Returns to its caller under the stepper's control, with that address in `pc`. */
void stepper_take_over(void);
/* Ways back to the stepper with the real %g2 and %g3; the second just after a `save`. */
extern const uint32_t stepper_come_back[], stepper_come_back_saved[];
/* Called on our own stack whenever what it asked for has run. */
void stepper_decide(void);

#pragma GCC visibility pop

#endif
