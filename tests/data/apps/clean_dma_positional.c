/* The SDK's fields are ext, loc, id, size, dir, merge, in that order. */
#include "app.h"

PI_L2 static int far[8] = {7};
PI_L1 static int near[8];

static void cluster_main(void *arg)
{
    pi_cl_dma_copy_t copy = {(uint32_t)far, (uint32_t)near, 0, 32, PI_CL_DMA_DIR_EXT2LOC, 0};
    pi_cl_dma_memcpy(&copy);
    pi_cl_dma_wait(&copy);
    status = near[0] != 7;
}
