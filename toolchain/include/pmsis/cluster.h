/* Start-up: the controller core opens the cluster and sends it a task. */
#pragma once

#include <stdint.h>

#include "pmsis/chip.h"
#include "pmsis/task.h"
#include "pulp_sim/services.h"

typedef struct pi_device {
    void *api, *config, *data;
} pi_device_t;

struct pi_cluster_conf {
    int device_type, id;
    void *heap_start;
    uint32_t heap_size;
    int flags;
};

struct pi_cluster_task {
    void (*entry)(void *);
    void *arg;
    void *stacks;              /* if NULL, sending the task takes them from L1 and fills in these three */
    uint32_t stack_size;       /* of the master core; if 0, both sizes then become the defaults */
    uint32_t slave_stack_size; /* of each other core; if 0, it then becomes the master's */
    int nb_cores;
};

PULP_SIM_INLINE int pi_cl_cluster_nb_cores(void)
{
    return (int)PULP_SIM_CALL0(CLUSTER_SIZE);
}

PULP_SIM_INLINE uint32_t pi_cluster_id(void)
{
    return PULP_SIM_CALL0(CLUSTER_ID);
}

#define pi_cl_cluster_nb_pe_cores pi_cl_cluster_nb_cores
#define hal_cluster_id pi_cluster_id
#define rt_cluster_id pi_cluster_id
#define hal_is_fc pi_is_fc

PULP_SIM_INLINE int pi_is_fc(void)
{
    return pi_cluster_id() != 0;
}

PULP_SIM_INLINE void pi_cluster_conf_init(struct pi_cluster_conf *conf)
{
    *conf = (struct pi_cluster_conf){0};
}

PULP_SIM_INLINE void pi_open_from_conf(struct pi_device *device, void *conf)
{
    device->config = conf;
}

/* It gives the statics in L1 their first values again, and empties the L1 heap. */
PULP_SIM_INLINE int pi_cluster_open(struct pi_device *device)
{
    (void)device;
    PULP_SIM_CALL0(OPEN_CLUSTER);
    return 0;
}

PULP_SIM_INLINE int pi_cluster_close(struct pi_device *device)
{
    (void)device;
    return 0;
}

PULP_SIM_INLINE struct pi_cluster_task *pi_cluster_task(struct pi_cluster_task *task, void (*entry)(void *),
                                                        void *arg)
{
    task->entry = entry;
    task->arg = arg;
    task->stacks = 0;
    task->stack_size = 0; /* as in the SDK, slave_stack_size stays as it was */
    task->nb_cores = pi_cl_cluster_nb_cores();
    return task;
}

/* Tasks run one after another, and `event` is pushed when this one ends. It returns -1 if the stacks do not
 * fit. */
PULP_SIM_INLINE int pi_cluster_send_task_to_cl_async(struct pi_device *device, struct pi_cluster_task *task,
                                                     pi_task_t *event)
{
    (void)device;
    PULP_SIM_CALL0(REQUIRE_OPEN);
    if (!task->stacks) {
        if (!task->stack_size) {
            task->stack_size = PULP_SIM_CALL1(DEFAULT_STACK, 0);
            task->slave_stack_size = PULP_SIM_CALL1(DEFAULT_STACK, 1);
        }
        if (!task->slave_stack_size)
            task->slave_stack_size = task->stack_size;
        task->stacks =
            (void *)PULP_SIM_CALL3(RESERVE_STACKS, task->stack_size, task->slave_stack_size, task->nb_cores);
        if (!task->stacks)
            return -1;
    }
    PULP_SIM_CALL7(QUEUE_TASK, task->entry, task->arg, task->stacks, task->stack_size, task->slave_stack_size,
                   task->nb_cores, event);
    return 0;
}

PULP_SIM_INLINE int pi_cluster_send_task_to_cl(struct pi_device *device, struct pi_cluster_task *task)
{
    pi_task_t event;
    if (pi_cluster_send_task_to_cl_async(device, task, pi_task_block(&event)))
        return -1;
    pi_task_wait_on(&event);
    return 0;
}

#define pi_cluster_send_task pi_cluster_send_task_to_cl
#define pi_cluster_send_task_async pi_cluster_send_task_to_cl_async

void __pulp_sim_run_destructors(void);

PULP_SIM_INLINE __attribute__((noreturn)) void pmsis_exit(int status)
{
    __pulp_sim_run_destructors();
    PULP_SIM_CALL3(EXIT, status, 0, 0);
    __builtin_unreachable();
}

PULP_SIM_INLINE int pmsis_kickoff(void *entry)
{
    ((void (*)(void))entry)();
    return 0;
}
