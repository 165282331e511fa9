/* The last row of a 2D transfer lies past the image. */
#include "app.h"

PI_L2 float image[4][8];
PI_L1 float tile[3][2];

static void cluster_main(void *arg)
{
    pi_cl_dma_cmd_t copy;
    pi_cl_dma_cmd_2d((uint32_t)image[2], (uint32_t)tile, 24, 32, 8, PI_CL_DMA_DIR_EXT2LOC, &copy); /* expect: out-of-bounds */
    pi_cl_dma_cmd_wait(&copy);
}
