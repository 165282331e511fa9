/* expect: deadlock. The SDK's DMA calls take the same mutex as the critical section. */
#include "app.h"

PI_L2 static int far[8];
PI_L1 static int near[8];

static void fetch(void *arg)
{
    pi_cl_dma_cmd_t copy;
    int i = pi_core_id();
    pi_cl_team_critical_enter();
    pi_cl_dma_cmd((uint32_t)&far[i], (uint32_t)&near[i], 4, PI_CL_DMA_DIR_EXT2LOC, &copy);
    pi_cl_team_critical_exit();
    pi_cl_dma_cmd_wait(&copy);
}

static void cluster_main(void *arg)
{
    pi_cl_team_fork(8, fetch, NULL);
}
