/* The tile is freed while it is still leaving. */
#include "app.h"

PI_L2 float result[8];

static void cluster_main(void *arg)
{
    pi_cl_dma_cmd_t copy;
    float *tile = memset(pi_cl_l1_malloc(NULL, 32), 0, 32);
    pi_cl_dma_cmd((uint32_t)result, (uint32_t)tile, 32, PI_CL_DMA_DIR_LOC2EXT, &copy);
    pi_cl_l1_free(NULL, tile, 32); /* expect: dma-hazard */
    pi_cl_dma_cmd_wait(&copy);
}
