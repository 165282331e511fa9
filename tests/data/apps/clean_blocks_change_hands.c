/* Cores allocate and free far more than L1 holds, so addresses come round again. */
#include "app.h"

static void work(void *arg)
{
    for (int i = 0; i < 60; i++) {
        pi_cl_team_critical_enter();
        volatile float *block = pi_cl_l1_malloc(NULL, 4096);
        pi_cl_team_critical_exit();
        block[0] = block[1023] = (float)(i + pi_core_id());
        pi_cl_team_critical_enter();
        pi_cl_l1_free(NULL, (void *)block, 4096);
        pi_cl_team_critical_exit();
    }
}

static void cluster_main(void *arg)
{
    pi_cl_team_fork(8, work, NULL);
}
