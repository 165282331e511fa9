/* expect: deadlock. The DMA has 16 counters, and a core that asks for one more sleeps until one is freed. */
#include "app.h"

PI_L2 static int far[32];
PI_L1 static int near[32];

static void cluster_main(void *arg)
{
    static pi_cl_dma_cmd_t copies[32];
    for (int i = 0; i < 32; i++)
        pi_cl_dma_cmd((uint32_t)&far[i], (uint32_t)&near[i], 4, PI_CL_DMA_DIR_EXT2LOC, &copies[i]);
    for (int i = 0; i < 32; i++)
        pi_cl_dma_cmd_wait(&copies[i]);
}
