/* Gives each reading of a counter another value, which shows what in a program's output depends on one. */
#pragma once

#include "pmsis/perf.h"

PULP_SIM_INLINE unsigned pulp_sim_skewed(unsigned count)
{
    return count + 1 + (count + PULP_SIM_SKEW) * 2654435761u % (3 * count + 1000);
}

#define pi_perf_read(event) pulp_sim_skewed(pi_perf_read(event))
#define pi_perf_cl_read(event) pulp_sim_skewed(pi_perf_cl_read(event))
#define pi_perf_fc_read(event) pulp_sim_skewed(pi_perf_fc_read(event))
