#include "pulp_sim/services.h"

/* The host starts each core with ra pointing here. */
    .section .pulp_sim.start, "ax"
    .globl __pulp_sim_return_v1
    .type __pulp_sim_return_v1, @function
__pulp_sim_return_v1:
    li a7, PULP_SIM_RETURN
    ecall
    .size __pulp_sim_return_v1, . - __pulp_sim_return_v1
