/* The last result is sent, and nobody waits for it. */
#include "app.h"

PI_L1 float tile[8];
PI_L2 float result[8];

static void cluster_main(void *arg)
{
    pi_cl_dma_cmd_t copy;
    pi_cl_dma_cmd((uint32_t)result, (uint32_t)tile, sizeof tile, PI_CL_DMA_DIR_LOC2EXT, &copy); /* expect: dma-hazard */
}
