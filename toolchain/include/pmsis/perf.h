/* Each core's performance counters. */
#pragma once

#include "pulp_sim/services.h"

typedef enum {
    PI_PERF_ACTIVE_CYCLES = 0,
    PI_PERF_INSTR = 1,
    PI_PERF_LD_STALL = 2,
    PI_PERF_JR_STALL = 3,
    PI_PERF_IMISS = 4,
    PI_PERF_LD = 5,
    PI_PERF_ST = 6,
    PI_PERF_JUMP = 7,
    PI_PERF_BRANCH = 8,
    PI_PERF_BTAKEN = 9,
    PI_PERF_RVC = 10,
    PI_PERF_LD_EXT = 12,
    PI_PERF_ST_EXT = 13,
    PI_PERF_LD_EXT_CYC = 14,
    PI_PERF_ST_EXT_CYC = 15,
    PI_PERF_TCDM_CONT = 16,
    PI_PERF_CYCLES = 17,
} pi_perf_event_e;

/* This does nothing, because every event is always counted. */
PULP_SIM_INLINE void pi_perf_conf(unsigned events)
{
    (void)events;
}

PULP_SIM_INLINE void pi_perf_reset(void)
{
    PULP_SIM_CALL0(PERF_RESET);
}

PULP_SIM_INLINE void pi_perf_start(void)
{
    PULP_SIM_CALL0(PERF_START);
}

PULP_SIM_INLINE void pi_perf_stop(void)
{
    PULP_SIM_CALL0(PERF_STOP);
}

/* This is not inline, because its presence in a program is what turns the timing model on. */
unsigned pi_perf_read(int event);
