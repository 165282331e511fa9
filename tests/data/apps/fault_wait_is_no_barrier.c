/* Waiting for one's own transfer says nothing about other cores. */
#include "app.h"

PI_L2 int source[8];
PI_L1 int tile[8], part[8], total;

static void work(void *arg)
{
    int id = pi_core_id();
    pi_cl_dma_cmd_t copy;
    part[id] = id + 1;
    pi_cl_dma_cmd((uint32_t)&source[id], (uint32_t)&tile[id], 4, PI_CL_DMA_DIR_EXT2LOC, &copy);
    pi_cl_dma_cmd_wait(&copy);
    pi_cl_dma_flush();
    if (id == 7)
        total = part[0]; /* expect: race */
}

static void cluster_main(void *arg)
{
    pi_cl_team_fork(8, work, NULL);
}
