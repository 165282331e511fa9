/* A row of 65,540 bytes becomes one of 4. */
#include "app.h"

PI_L1 float tile[8];
PI_L2 float source[20000];

static void cluster_main(void *arg)
{
    pi_cl_dma_cmd_t copy;
    pi_cl_dma_cmd((uint32_t)source, (uint32_t)tile, 65540, PI_CL_DMA_DIR_EXT2LOC, &copy); /* expect: dma-hazard */
    pi_cl_dma_cmd_wait(&copy);
}
