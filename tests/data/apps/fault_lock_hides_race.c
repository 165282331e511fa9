/* The lock orders these accesses only if core 0 happens to take it first. */
#include "app.h"

PI_L1 volatile float scale, out[8];
PI_L1 int arrived;

static void work(void *arg)
{
    if (pi_core_id() == 0)
        scale = 2.0f; /* expect: race */
    pi_cl_team_critical_enter();
    arrived++;
    pi_cl_team_critical_exit();
    out[pi_core_id()] = scale; /* expect: race */
}

static void cluster_main(void *arg)
{
    pi_cl_team_fork(8, work, NULL);
}
