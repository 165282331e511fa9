/* PI_PERF_CYCLES is one timer for the cluster, so a core reads what another started. */
#include "app.h"

PI_L1 static unsigned seen[8];

static void look(void *arg)
{
    seen[pi_core_id()] = pi_perf_read(PI_PERF_CYCLES);
}

static void cluster_main(void *arg)
{
    pi_perf_conf(1 << PI_PERF_CYCLES);
    pi_perf_reset();
    pi_perf_start();
    pi_cl_team_fork(8, look, NULL);
    pi_perf_stop();
    status = seen[3] == 0;
}
