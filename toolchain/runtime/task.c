#include "pmsis/task.h"

void __pulp_sim_mark_done(void *task)
{
    ((pi_task_t *)task)->done = 1;
}

void pi_yield(void)
{
    pi_task_t *task;
    for (int sleeps = 1; (task = (pi_task_t *)PULP_SIM_CALL1(NEXT_EVENT, sleeps)); sleeps = 0)
        ((void (*)(void *))task->arg[0])((void *)task->arg[1]);
}
