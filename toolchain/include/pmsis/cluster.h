/* Start-up: the controller core opens the cluster and sends it a task. */
#pragma once

#include <stdint.h>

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
    void *stacks;              /* if NULL, the stacks are allocated in L1 */
    uint32_t stack_size;       /* of the master core; if 0, both sizes are the defaults */
    uint32_t slave_stack_size; /* of each other core; if 0, the same as the master's */
    int nb_cores;              /* if 0, all the cores */
};

PULP_SIM_INLINE int pi_cl_cluster_nb_cores(void)
{
    return (int)PULP_SIM_CALL0(CLUSTER_SIZE);
}

PULP_SIM_INLINE uint32_t pi_cluster_id(void)
{
    return PULP_SIM_CALL0(CLUSTER_ID);
}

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

PULP_SIM_INLINE int pi_cluster_open(struct pi_device *device)
{
    (void)device;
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
    *task = (struct pi_cluster_task){.entry = entry, .arg = arg, .nb_cores = pi_cl_cluster_nb_cores()};
    return task;
}

PULP_SIM_INLINE int pi_cluster_send_task_to_cl(struct pi_device *device, struct pi_cluster_task *task)
{
    (void)device;
    return (int)PULP_SIM_CALL7(SEND_TASK, task->entry, task->arg, task->stacks, task->stack_size,
                               task->slave_stack_size, task->nb_cores, 0);
}

#define pi_cluster_send_task pi_cluster_send_task_to_cl

PULP_SIM_INLINE __attribute__((noreturn)) void pmsis_exit(int status)
{
    PULP_SIM_CALL3(EXIT, status, 0, 0);
    __builtin_unreachable();
}

PULP_SIM_INLINE int pmsis_kickoff(void *entry)
{
    ((void (*)(void))entry)();
    return 0;
}
