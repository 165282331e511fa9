/* Events of the controller. Each is a callback, which runs when the controller waits or yields. */
#pragma once

#include <stdint.h>

#include "pulp_sim/services.h"

typedef struct pi_task {
    struct pi_task *next;
    uintptr_t arg[4]; /* the callback and its argument come first */
    int8_t done;
    int id;
} pi_task_t;

/* Runs the callbacks that are due. If there is none, it first sleeps until there is one. */
void pi_yield(void);

void __pulp_sim_mark_done(void *task);

PULP_SIM_INLINE pi_task_t *pi_task_callback(pi_task_t *task, void (*callback)(void *), void *arg)
{
    task->arg[0] = (uintptr_t)callback;
    task->arg[1] = (uintptr_t)arg;
    return task;
}

PULP_SIM_INLINE pi_task_t *pi_task_block(pi_task_t *task)
{
    task->done = 0;
    return pi_task_callback(task, __pulp_sim_mark_done, task);
}

PULP_SIM_INLINE void pi_task_push(pi_task_t *task)
{
    PULP_SIM_CALL1(PUSH_EVENT, task);
}

PULP_SIM_INLINE void pi_task_wait_on(pi_task_t *task)
{
    while (!task->done)
        pi_yield();
}

PULP_SIM_INLINE void pi_task_destroy(pi_task_t *task)
{
    (void)task;
}
