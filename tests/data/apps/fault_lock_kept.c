/* One path leaves the critical section locked. */
#include "app.h"

static void work(void *arg)
{
    pi_cl_team_critical_enter(); /* expect: deadlock */
    if (pi_core_id() == 2)
        return;
    pi_cl_team_critical_exit();
}

static void cluster_main(void *arg)
{
    pi_cl_team_fork(8, work, NULL);
}
