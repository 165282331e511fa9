/* One wait covers a 2D transfer and the L1 to L1 copy that joined it. */
#include "app.h"

PI_L2 float image[3][4] = {{1, 2, 3, 4}, {5, 6, 7, 8}, {9, 10, 11, 12}};
PI_L1 float column[3], row[2] = {20, 21}, copy[2];

static void cluster_main(void *arg)
{
    pi_cl_dma_copy_2d_t first = {.ext = (uint32_t)&image[0][1], .loc = (uint32_t)column, .size = 12,
                                 .stride = 16, .length = 4, .dir = PI_CL_DMA_DIR_EXT2LOC};
    pi_cl_dma_copy_t second = {.ext = (uint32_t)row, .loc = (uint32_t)copy, .size = 8, .merge = 1,
                               .dir = PI_CL_DMA_DIR_EXT2LOC};
    pi_cl_dma_memcpy_2d(&first);
    pi_cl_dma_memcpy(&second);
    pi_cl_dma_wait(&first);
    status = column[0] + column[1] + column[2] + copy[1] != 39.0f;
}
