/* A half-filled block goes out and back by DMA, and only the filled half is used. */
#include "app.h"

PI_L2 float parked[8];
PI_L1 float back[8];

static void cluster_main(void *arg)
{
    pi_cl_dma_cmd_t copy;
    float *block = pi_cl_l1_malloc(NULL, 32);
    for (int i = 0; i < 4; i++)
        block[i] = 1.0f;
    pi_cl_dma_cmd((uint32_t)parked, (uint32_t)block, 32, PI_CL_DMA_DIR_LOC2EXT, &copy);
    pi_cl_dma_cmd_wait(&copy);
    pi_cl_dma_cmd((uint32_t)parked, (uint32_t)back, 32, PI_CL_DMA_DIR_EXT2LOC, &copy);
    pi_cl_dma_cmd_wait(&copy);
    printf("%f\n", back[3]);
}
