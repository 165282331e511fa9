/* The next tile is computed into the one that is still leaving. */
#include "app.h"

PI_L1 volatile float tile[8];
PI_L2 float result[8];

static void cluster_main(void *arg)
{
    pi_cl_dma_cmd_t copy;
    pi_cl_dma_cmd((uint32_t)result, (uint32_t)tile, sizeof tile, PI_CL_DMA_DIR_LOC2EXT, &copy);
    tile[7] = 1.0f; /* expect: dma-hazard */
    pi_cl_dma_cmd_wait(&copy);
}
