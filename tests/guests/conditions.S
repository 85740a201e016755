/* sparc64: every conditional branch, plain and annulling, on operands that tell them all apart. */
        .register %g2, #scratch
        .register %g3, #scratch

        .macro try branch, operand
        \branch \operand 1f
         inc    %g2
        inc     %g3
1:      \branch,a \operand 2f
         inc    %g2
        inc     %g3
2:
        .endm

        .text
        .globl  main
        .type   main, #function
main:   save    %sp, -192, %sp
        rd      %pc, %g2
        add     %g2, values - . + 4, %l0
        clr     %l1
pair:   and     %l1, 0x38, %o0
        and     %l1, 7, %o1
        sll     %o1, 3, %o1
        ldx     [%l0 + %o0], %g3
        ldx     [%l0 + %o1], %l3
        ldd     [%l0 + %o0], %f2
        ldd     [%l0 + %o1], %f4
        mov     %g3, %l2
        fcmpd   %fcc0, %f2, %f4
        fcmpd   %fcc2, %f4, %f2
        cmp     %g3, %l3
        .irp c, a,n,ne,e,g,le,ge,l,gu,leu,cc,cs,pos,neg,vc,vs
        try     b\c
        try     b\c, "%icc,"
        try     b\c, "%xcc,"
        .endr
        .irp c, a,n,u,g,ug,l,ul,lg,ne,e,ue,ge,uge,le,ule,o
        try     fb\c
        try     fb\c, "%fcc2,"
        .endr
        .irp c, z,lez,lz,nz,gz,gez
        try     br\c, "%l2,"
        .endr
        inc     %l1
        cmp     %l1, 64
        bne     pair
         nop
        return  %i7 + 8
         clr    %o0
        .size   main, . - main

        .align  8
values: .xword  0, 1, -1, 0x7fffffff, 0x80000000, 0x7fffffffffffffff, 0x8000000000000000, 1 << 62

        .section .note.GNU-stack, "", @progbits
