/* Performance counters. PI_PERF_CYCLES is one timer for the whole cluster, and the others are each core's. */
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

/* Each event that the core is to count is a bit. */
PULP_SIM_INLINE void pi_perf_conf(unsigned events)
{
    PULP_SIM_CALL1(PERF_CONF, events);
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

/* These are not inline, because their presence in a program is what turns the timing model on. */
unsigned pi_perf_read(int event);
unsigned pi_perf_cl_read(int event);
unsigned pi_perf_fc_read(int event);

/* The _cl_ and _fc_ forms use the cluster's timer or the controller's, whichever core calls them. */
#define PULP_SIM_PERF_CL(service, event) PULP_SIM_CALL3(PERF_WITH_TIMER, event, PULP_SIM_PERF_##service, 0)
#define PULP_SIM_PERF_FC(service, event) PULP_SIM_CALL3(PERF_WITH_TIMER, event, PULP_SIM_PERF_##service, 1)

PULP_SIM_INLINE void pi_perf_cl_reset(void)
{
    PULP_SIM_PERF_CL(RESET, 0);
}

PULP_SIM_INLINE void pi_perf_cl_start(void)
{
    PULP_SIM_PERF_CL(START, 0);
}

PULP_SIM_INLINE void pi_perf_cl_stop(void)
{
    PULP_SIM_PERF_CL(STOP, 0);
}

PULP_SIM_INLINE void pi_perf_fc_reset(void)
{
    PULP_SIM_PERF_FC(RESET, 0);
}

PULP_SIM_INLINE void pi_perf_fc_start(void)
{
    PULP_SIM_PERF_FC(START, 0);
}

PULP_SIM_INLINE void pi_perf_fc_stop(void)
{
    PULP_SIM_PERF_FC(STOP, 0);
}

/* The same events, by the names of the core's manual. */
#define CSR_PCER_CYCLES PI_PERF_ACTIVE_CYCLES
#define CSR_PCER_INSTR PI_PERF_INSTR
#define CSR_PCER_LD_STALL PI_PERF_LD_STALL
#define CSR_PCER_JMP_STALL PI_PERF_JR_STALL
#define CSR_PCER_IMISS PI_PERF_IMISS
#define CSR_PCER_LD PI_PERF_LD
#define CSR_PCER_ST PI_PERF_ST
#define CSR_PCER_JUMP PI_PERF_JUMP
#define CSR_PCER_BRANCH PI_PERF_BRANCH
#define CSR_PCER_TAKEN_BRANCH PI_PERF_BTAKEN
#define CSR_PCER_RVC PI_PERF_RVC
#define CSR_PCER_LD_EXT PI_PERF_LD_EXT
#define CSR_PCER_ST_EXT PI_PERF_ST_EXT
#define CSR_PCER_LD_EXT_CYC PI_PERF_LD_EXT_CYC
#define CSR_PCER_ST_EXT_CYC PI_PERF_ST_EXT_CYC
#define CSR_PCER_TCDM_CONT PI_PERF_TCDM_CONT
