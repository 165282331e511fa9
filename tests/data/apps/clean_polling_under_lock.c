/* The last core gets its turn although the others never block. */
#include "app.h"

PI_L1 int ready;

static void work(void *arg)
{
    for (int seen = 0; !seen;) {
        pi_cl_team_critical_enter();
        seen = ready |= pi_core_id() == 1;
        pi_cl_team_critical_exit();
    }
}

static void cluster_main(void *arg)
{
    pi_cl_team_fork(2, work, NULL);
}
