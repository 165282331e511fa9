/* The barrier comes before the wait, so the other cores may read too early. */
#include "app.h"

PI_L1 float tile[8], out[8];
PI_L2 float source[8] = {1.0f, 2.0f};

static void work(void *arg)
{
    pi_cl_dma_cmd_t copy;
    if (pi_core_id() == 0)
        pi_cl_dma_cmd((uint32_t)source, (uint32_t)tile, sizeof tile, PI_CL_DMA_DIR_EXT2LOC, &copy);
    pi_cl_team_barrier();
    if (pi_core_id() == 0)
        pi_cl_dma_cmd_wait(&copy);
    out[pi_core_id()] = tile[pi_core_id()]; /* expect: dma-hazard */
}

static void cluster_main(void *arg)
{
    pi_cl_team_fork(8, work, NULL);
}
