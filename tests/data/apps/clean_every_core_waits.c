/* One core begins a transfer, and each waits for it before it reads. */
#include "app.h"

PI_L1 float tile[8], out[8];
PI_L2 float source[8] = {1, 2, 3, 4, 5, 6, 7, 8};
PI_L1 pi_cl_dma_cmd_t copy;

static void work(void *arg)
{
    if (pi_core_id() == 0)
        pi_cl_dma_cmd((uint32_t)source, (uint32_t)tile, sizeof tile, PI_CL_DMA_DIR_EXT2LOC, &copy);
    pi_cl_team_barrier();
    pi_cl_dma_cmd_wait(&copy);
    out[pi_core_id()] = tile[pi_core_id()];
}

static void cluster_main(void *arg)
{
    pi_cl_team_fork(8, work, NULL);
    status = out[7] != 8.0f;
}
