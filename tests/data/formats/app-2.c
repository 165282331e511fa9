/* The source of app-2.elf. It relies on what a task's zeros, and a NULL device, meant in that format. */
#include "pmsis.h"

PI_L1 __attribute__((aligned(16))) char stacks[8 * 512];
PI_L1 int seen[8];

static void each(void *unused)
{
    volatile int mine[4] = {pi_core_id()};
    pi_cl_team_barrier();
    seen[pi_core_id()] += mine[0];
}

static void team(void *unused) { pi_cl_team_fork(0, each, 0); }

int main(void)
{
    struct pi_cluster_task zeroed = {team}, own = {team, 0, stacks, 512};
    int status = pi_cluster_send_task_to_cl(0, &zeroed) | pi_cluster_send_task_to_cl(0, &own);
    zeroed.stack_size = 60000;
    printf("%d %d %d\n", status, seen[7], pi_cluster_send_task_to_cl(0, &zeroed));
    return 0;
}
