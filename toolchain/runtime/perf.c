#include "pmsis/perf.h"

unsigned pi_perf_read(int event)
{
    return PULP_SIM_CALL3(PERF_READ, event, 0, 0);
}
