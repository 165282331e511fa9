/* A tile of 16 holds 13 values. The spare lanes are computed on and thrown away. */
#include "app.h"

PI_L2 float in[13], out[13];
static float *x, *y;

static void leaky_relu(void *arg)
{
    for (int i = pi_core_id(); i < 16; i += 8)
        y[i] = x[i] > 0 ? x[i] : 0.1f * x[i];
}

static void cluster_main(void *arg)
{
    pi_cl_dma_cmd_t copy;
    for (int i = 0; i < 13; i++)
        in[i] = i;
    x = pi_cl_l1_malloc(NULL, 64);
    y = pi_cl_l1_malloc(NULL, 64);
    pi_cl_dma_cmd((uint32_t)in, (uint32_t)x, sizeof in, PI_CL_DMA_DIR_EXT2LOC, &copy);
    pi_cl_dma_cmd_wait(&copy);
    pi_cl_team_fork(8, leaky_relu, NULL);
    pi_cl_dma_cmd((uint32_t)out, (uint32_t)y, sizeof out, PI_CL_DMA_DIR_LOC2EXT, &copy);
    pi_cl_dma_cmd_wait(&copy);
    status = out[12] != 12;
}
