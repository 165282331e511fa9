/* The team of cluster cores: fork, barrier and critical section. */
#pragma once

#include <stdint.h>

#include "pulp_sim/services.h"

PULP_SIM_INLINE uint32_t pi_core_id(void)
{
    uint32_t id;
    __asm__("mv %0, tp" : "=r"(id));
    return id;
}

#define hal_core_id pi_core_id
#define rt_core_id pi_core_id
#define rt_team_fork pi_cl_team_fork
#define rt_team_barrier pi_cl_team_barrier

PULP_SIM_INLINE int pi_cl_team_nb_cores(void)
{
    return (int)PULP_SIM_CALL0(TEAM_SIZE);
}

/* A fork of 0 cores reuses the last team size. */
PULP_SIM_INLINE void pi_cl_team_fork(int nb_cores, void (*entry)(void *), void *arg)
{
    PULP_SIM_CALL3(FORK, nb_cores, entry, arg);
    /* Hides the entry from the optimiser, so that the master runs the same code as the other cores. */
    __asm__("" : "+r"(entry));
    entry(arg);
    PULP_SIM_CALL0(JOIN);
}

PULP_SIM_INLINE void pi_cl_team_barrier()
{
    PULP_SIM_CALL0(BARRIER);
}

PULP_SIM_INLINE void pi_cl_team_critical_enter(void)
{
    PULP_SIM_CALL0(LOCK);
}

PULP_SIM_INLINE void pi_cl_team_critical_exit(void)
{
    PULP_SIM_CALL0(UNLOCK);
}
