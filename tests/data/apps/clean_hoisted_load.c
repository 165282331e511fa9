/* The optimiser loads `total` on every core, and all but core 0 throw it away. */
#include "app.h"

PI_L1 int total, others[8], count = 20;

static void work(void *arg)
{
    int id = pi_core_id(), n = *(int *)arg;
    for (int i = 0; i < n; i++)
        if (id == 0)
            total += i;
        else
            others[id] += i;
}

static void cluster_main(void *arg)
{
    pi_cl_team_fork(8, work, &count);
    status = total != 190 || others[3] != 190;
}
