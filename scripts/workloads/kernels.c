/* The built-in kernels on fixed shapes, repeated. Each workload returns a digest of its output. */
#include "kernels.h"
#include "pmsis.h"

PI_L1 static float x[3072], w[2304], y[9216];

static unsigned repeat(void (*kernel)(void *), void *args, int is_worker, int times)
{
    unsigned seed = 1, digest = 0, bits;
    for (int i = 0; i < 3072; i++)
        x[i] = w[i % 2304] = (float)((seed = seed * 1664525u + 1013904223u) >> 8) / (1 << 24) + 1.0f;
    while (times--)
        if (is_worker)
            pi_cl_team_fork(NUM_CORES, kernel, args);
        else
            kernel(args);
    for (int i = 0; i < 1024; i++) {
        memcpy(&bits, &y[i], sizeof bits);
        digest = digest * 31 + bits;
    }
    return digest;
}

#define BLOB(values, channels, size) (&(struct blob){.data = values, .C = channels, .H = size, .W = size})
#define SAME_SIZE .Lpad = 1, .Rpad = 1, .Upad = 1, .Dpad = 1, .stride_h = 1, .stride_w = 1

unsigned conv2d(int times)
{
    struct Conv2D_args args = {BLOB(x, 16, 8), BLOB(w, 16, 3), BLOB(NULL, 16, 1), BLOB(y, 16, 8), SAME_SIZE};
    return repeat(pulp_conv2d_fp32_fw_cl, &args, 0, times);
}

unsigned matmul(int times)
{
    return repeat(mm, &(struct matMul_args){x, w, y, .N = 64, .M = 48, .K = 48}, 1, times);
}

unsigned depthwise(int times)
{
    struct DepthWise_Conv_args args = {BLOB(x, 8, 16), BLOB(w, 8, 3), BLOB(y, 8, 16), SAME_SIZE};
    return repeat(pulp_conv_dw_fp32_fw_cl, &args, 0, times);
}

unsigned im2col(int times)
{
    struct im2col_args args = {BLOB(x, 16, 8), BLOB(w, 16, 3), BLOB(NULL, 16, 8), y, SAME_SIZE};
    return repeat(pulp_im2col_fp32, &args, 1, times);
}

static void nothing(void *unused)
{
    (void)unused;
    __asm__ volatile("");
}

unsigned forks(int times)
{
    while (times--)
        pi_cl_team_fork(NUM_CORES, nothing, NULL);
    return 0;
}

unsigned transfers(int times)
{
    static char far[256];
    pi_cl_dma_cmd_t copy;
    while (times--) {
        pi_cl_dma_cmd((uintptr_t)far, (uintptr_t)y, sizeof far, PI_CL_DMA_DIR_EXT2LOC, &copy);
        pi_cl_dma_cmd_wait(&copy);
    }
    return 0;
}
