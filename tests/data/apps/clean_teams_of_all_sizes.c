/* A fork of 0 cores reuses the last size, and barriers follow the team. */
#include "app.h"

PI_L1 int visits[8];

static void work(void *arg)
{
    visits[pi_core_id()] += pi_cl_team_nb_cores();
    pi_cl_team_barrier();
}

static void cluster_main(void *arg)
{
    pi_cl_team_fork(3, work, NULL);
    pi_cl_team_fork(0, work, NULL);
    pi_cl_team_fork(8, work, NULL);
    status = visits[2] != 14 || visits[3] != 8;
}
