#include "pmsis/perf.h"

unsigned pi_perf_read(int event)
{
    return PULP_SIM_CALL3(PERF_READ, event, 0, 0);
}

unsigned pi_perf_cl_read(int event)
{
    return PULP_SIM_PERF_CL(READ, event);
}

unsigned pi_perf_fc_read(int event)
{
    return PULP_SIM_PERF_FC(READ, event);
}
