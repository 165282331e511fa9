/* 1.2 was meant to be 1.2f. warns: soft-double */
#include "app.h"

PI_L1 float x[8] = {1.0f};

static void work(void *arg)
{
    x[pi_core_id()] = x[pi_core_id()] * 1.2 + 0.1;
}

static void cluster_main(void *arg)
{
    pi_cl_team_fork(8, work, NULL);
}
