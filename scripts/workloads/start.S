/* For QEMU and bare Unicorn: WORKLOAD(TIMES), then Linux's exit with the digest as its status. */
    .globl _start
_start:
    li a0, TIMES
    call WORKLOAD
    li a7, 93
    ecall
