/* The controller runs main, core 0 runs cluster_main, and the other cores serve the dispatch. */
    .section .vectors, "awx"
    .option norvc
    .rept 32
    j .
    .endr
    .globl _start
_start:
    csrr t0, mhartid
    li t1, 31 << 5
    bne t0, t1, 1f
    la sp, stack
    j pos_controller
1:  j pos_cluster_core

    .text
    .globl pos_on_interrupt
pos_on_interrupt:
    addi sp, sp, -16
    sw t0, 0(sp)
    sw t1, 4(sp)
    la t0, interrupts
    lw t1, 0(t0)
    addi t1, t1, 1
    sw t1, 0(t0)
    lw t0, 0(sp)
    lw t1, 4(sp)
    addi sp, sp, 16
    mret

pos_cluster_core:
    li s0, 0x204000
    bnez t0, serve
    la s1, pos_task
    lw sp, 8(s1)
    lw t1, 12(s1)
    add sp, sp, t1
    li t2, 0xff
    sw t2, 0x84(s0)
    sw t2, 0x200(s0)
    la t2, take_stack + 1
    sw t2, 0x80(s0)
    li t2, 512
    sw t2, 0x80(s0)
    sw sp, 0x80(s0)
    j pos_master
serve:
    p.elw t0, 0x80(s0)
    p.elw a0, 0x80(s0)
    andi t1, t0, 1
    bnez t1, take_stack
    jalr t0
    p.elw t0, 0x21c(s0)
    j serve
take_stack:
    p.elw t1, 0x80(s0)
    csrr t0, mhartid
    mul t0, t0, a0
    add sp, t1, t0
    j serve
