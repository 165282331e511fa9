/* Start-up code for QEMU and bare Unicorn. It calls WORKLOAD(TIMES), then makes Linux's exit system call
 * with the digest as the status. */
    .globl _start
_start:
    li a0, TIMES
    call WORKLOAD
    li a7, 93
    ecall
