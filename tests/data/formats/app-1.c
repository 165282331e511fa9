/* The source of app-1.elf, which the first release built. It asks for every service but ABORT. */
#include "pmsis.h"

static int in[8] = {1, 2, 3, 4, 5, 6, 7, 8}, sum;

static void add(void *tile)
{
    int mine = ((int *)tile)[pi_core_id()];
    pi_cl_team_barrier();
    pi_cl_team_critical_enter();
    sum += mine * pi_cl_team_nb_cores();
    pi_cl_team_critical_exit();
}

static void task(void *unused)
{
    pi_cl_dma_cmd_t copy;
    int *tile = pi_cl_l1_malloc(0, sizeof in);
    pi_cl_dma_cmd((uint32_t)in, (uint32_t)tile, sizeof in, PI_CL_DMA_DIR_EXT2LOC, &copy);
    pi_cl_dma_cmd_wait(&copy);
    pi_cl_dma_flush();
    pi_perf_reset();
    pi_perf_start();
    pi_cl_team_fork(pi_cl_cluster_nb_cores(), add, tile);
    pi_perf_stop();
    printf("cluster %d ran %u instructions\n", (int)pi_cluster_id(), pi_perf_read(PI_PERF_INSTR));
    pi_cl_l1_free(0, tile, sizeof in);
}

int main(void)
{
    struct pi_cluster_task job;
    char *text = realloc(malloc(4), 16);
    pi_cluster_send_task_to_cl(0, pi_cluster_task(&job, task, 0));
    snprintf(text, 16, "sum %d", sum);
    puts(text);
    exit(0);
}
