/* Working code passes no handle. warns: null-dma-handle */
#include "app.h"

PI_L2 float source[4] = {5.0f};
PI_L1 float tile[4];

static void cluster_main(void *arg)
{
    pi_cl_dma_cmd((uint32_t)source, (uint32_t)tile, sizeof tile, PI_CL_DMA_DIR_EXT2LOC, NULL);
    pi_cl_dma_cmd_wait(NULL);
    status = tile[0] != 5.0f;
}
