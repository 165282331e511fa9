/* PMSIS for a single core and without services, so that the same code runs on QEMU, on bare Unicorn and on
 * the host. */
#pragma once

#include "pulp_sim/services.h"

#undef PULP_SIM_CALL0
#undef PULP_SIM_CALL1
#undef PULP_SIM_CALL3
#undef PULP_SIM_CALL7
#define PULP_SIM_CALL0(...) (__builtin_trap(), 0ul)
#define PULP_SIM_CALL1 PULP_SIM_CALL0
#define PULP_SIM_CALL3 PULP_SIM_CALL0
#define PULP_SIM_CALL7 PULP_SIM_CALL0

#include_next "pmsis.h"

#define pi_core_id() 0
#define pi_cl_team_fork(cores, entry, arg) (entry)(arg)
#define pi_cl_team_barrier() ((void)0)
