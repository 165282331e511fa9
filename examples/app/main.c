/* Computes a dot product on the cluster. It uses the DMA, a fork, a critical section and the cycle
 * counter. */
#include "pmsis.h"

#define N 1024
#ifndef EXPECTED
#define EXPECTED (N * (N - 1))
#endif

PI_L2 static float source[N];
PI_L1 static float x[N], total;

static void dot(void *unused)
{
    (void)unused;
    float sum = 0.0f;
    for (int i = pi_core_id(); i < N; i += NUM_CORES)
        sum += 2.0f * x[i];
    pi_cl_team_critical_enter();
    total += sum;
    pi_cl_team_critical_exit();
}

static void on_cluster(void *unused)
{
    (void)unused;
    pi_cl_dma_cmd_t copy;
    pi_cl_dma_cmd((uint32_t)source, (uint32_t)x, sizeof x, PI_CL_DMA_DIR_EXT2LOC, &copy);
    pi_cl_dma_cmd_wait(&copy);

    pi_perf_conf(1 << PI_PERF_CYCLES);
    pi_perf_reset();
    pi_perf_start();
    pi_cl_team_fork(NUM_CORES, dot, NULL);
    pi_perf_stop();
    printf("total %.1f in %u cycles\n", total, pi_perf_read(PI_PERF_CYCLES));
    if (total != EXPECTED)
        printf("NOT MATCHING\n");
}

int main(void)
{
    struct pi_device cluster;
    struct pi_cluster_conf conf;
    struct pi_cluster_task task;

    for (int i = 0; i < N; i++)
        source[i] = (float)i;
    pi_cluster_conf_init(&conf);
    pi_open_from_conf(&cluster, &conf);
    if (pi_cluster_open(&cluster))
        return 1;
    pi_cluster_send_task_to_cl(&cluster, pi_cluster_task(&task, on_cluster, NULL));
    pi_cluster_close(&cluster);
    return 0;
}
