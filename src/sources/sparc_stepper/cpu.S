/* The stepping loop. Outside stepper_decide() it changes no condition code or register but two. */
#include "sources/sparc_stepper/cpu.h"

        .register %g2, #scratch
        .register %g3, #scratch
        .register %g6, #ignore
        .register %g7, #ignore

/* Data follows code, less than 4 GiB on, so the distance is a positive 32-bit number. */
        .macro find_cpu to, scratch
        rd      %pc, \to
        sethi   %pc22(stepper_cpu + 4), \scratch
        or      \scratch, %pc10(stepper_cpu + 8), \scratch
        add     \to, \scratch, \to
        .endm

/* Applies a macro to each integer register but %g0, %g2 and %g3, or to each double register. */
        .macro each_register action
        .irp n, 1,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
        \action \n
        .endr
        .endm
        .macro each_float action
        .irp n, 0,2,4,6,8,10,12,14,16,18,20,22,24,26,28,30
        \action \n
        .endr
        .irp n, 32,34,36,38,40,42,44,46,48,50,52,54,56,58,60,62
        \action \n
        .endr
        .endm

        .macro store_register n
        stx     %r\n, [%g3 + CPU_REGISTERS + 8 * \n]
        .endm
        .macro load_register n
        ldx     [%g3 + CPU_REGISTERS + 8 * \n], %r\n
        .endm
        .macro store_float n
        std     %f\n, [%g3 + CPU_FLOATS + 4 * \n]
        .endm
        .macro load_float n
        ldd     [%g3 + CPU_FLOATS + 4 * \n], %f\n
        .endm
        .macro store_state register, offset
        rd      \register, %g2
        stx     %g2, [%g3 + \offset]
        .endm
        .macro load_state register, offset
        ldx     [%g3 + \offset], %g2
        wr      %g2, 0, \register
        .endm

        .macro entry name
        .globl  \name
        .hidden \name
\name:
        .endm

        .text
        .align  32
        entry   stepper_take_over
        find_cpu %o0, %o1
        add     %o7, 8, %o1
        stx     %o1, [%o0 + CPU_PC]

/* A fresh window gives registers with which to put the real %g2 and %g3 away. */
        entry   stepper_come_back
        save    %sp, -176, %sp
        entry   stepper_come_back_saved
        find_cpu %l0, %l1
        stx     %g2, [%l0 + CPU_G2]
        stx     %g3, [%l0 + CPU_G3]
        restore %l0, 0, %g3

decide:                                         /* %g3 points to stepper_cpu */
        each_register store_register
        store_state %ccr, CPU_CCR
        store_state %y, CPU_Y
        store_state %asi, CPU_ASI
        store_state %fprs, CPU_FPRS
        store_state %gsr, CPU_GSR
        stx     %fsr, [%g3 + CPU_FSR]
        each_float store_float                  /* glibc's memcpy() uses them */

        ldx     [%g3 + CPU_STACK], %g2
        save    %g2, 0, %sp
        call    stepper_decide
         wr     %g0, 0x82, %asi                 /* as the ABI promises: primary, no fault */
        restore

        find_cpu %g3, %g2
        each_float load_float
        ldx     [%g3 + CPU_FSR], %fsr
        load_state %gsr, CPU_GSR
        ldx     [%g3 + CPU_FPRS], %g2
        or      %g2, 4, %g2                     /* the unit stays on, or the kernel drops its state */
        wr      %g2, 0, %fprs
        load_state %asi, CPU_ASI
        load_state %y, CPU_Y
        load_state %ccr, CPU_CCR
        each_register load_register

        ldx     [%g3 + CPU_STUB], %g2
        brz,pt  %g2, step
         nop
        jmpl    %g2, %g0                        /* a stub starts by loading %g3 */
         ldx    [%g3 + CPU_G2], %g2

step:
        ldx     [%g3 + CPU_PC], %g2
1:      rd      %pc, %g3
        add     %g3, stepped - 1b, %g3
        jmpl    %g2, %g0
         jmpl   %g3, %g0

stepped:
        find_cpu %g3, %g2
        ldx     [%g3 + CPU_PC], %g2
        add     %g2, 4, %g2
        stx     %g2, [%g3 + CPU_PC]
        ldx     [%g3 + CPU_LEFT], %g2
        sub     %g2, 1, %g2
        brnz,pt %g2, step
         stx    %g2, [%g3 + CPU_LEFT]
        ba,a,pt %xcc, decide

        .section .note.GNU-stack, "", @progbits
