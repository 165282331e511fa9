/* The first flush completes the other cores' earlier transfers too. */
#include "app.h"

PI_L2 int source[8] = {1, 2, 3, 4, 5, 6, 7, 8};
PI_L1 int first[8], second[8], out[8];

static void work(void *arg)
{
    int id = pi_core_id();
    pi_cl_dma_cmd_t copies[2];
    pi_cl_dma_cmd((uint32_t)&source[id], (uint32_t)&first[id], 4, PI_CL_DMA_DIR_EXT2LOC, &copies[0]);
    pi_cl_team_barrier();
    pi_cl_dma_cmd((uint32_t)&source[id], (uint32_t)&second[id], 4, PI_CL_DMA_DIR_EXT2LOC, &copies[1]);
    pi_cl_dma_flush();
    out[id] = first[id] += second[id];
}

static void cluster_main(void *arg)
{
    pi_cl_team_fork(8, work, NULL);
    status = out[7] != 16;
}
