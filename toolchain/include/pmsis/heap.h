/* The L1 and L2 allocators. Both return NULL when the memory is full. */
#pragma once

#include <stdint.h>

#include "pmsis/cluster.h"
#include "pulp_sim/services.h"

PULP_SIM_INLINE void *pi_cl_l1_malloc(struct pi_device *device, uint32_t size)
{
    (void)device;
    return (void *)PULP_SIM_CALL3(ALLOCATE, 1, size, 0);
}

PULP_SIM_INLINE void pi_cl_l1_free(struct pi_device *device, void *chunk, int size)
{
    (void)device;
    PULP_SIM_CALL7(FREE, 1, chunk, size, 1, 0, 0, 0);
}

PULP_SIM_INLINE void *pi_l2_malloc(int size)
{
    return (void *)PULP_SIM_CALL3(ALLOCATE, 2, size, 0);
}

PULP_SIM_INLINE void pi_l2_free(void *chunk, int size)
{
    PULP_SIM_CALL7(FREE, 2, chunk, size, 1, 0, 0, 0);
}

#define pi_l1_malloc pi_cl_l1_malloc
#define pi_l1_free pi_cl_l1_free
#define pmsis_l1_malloc(size) pi_cl_l1_malloc(0, size)
#define pmsis_l1_malloc_free(chunk, size) pi_cl_l1_free(0, chunk, size)
#define pmsis_l2_malloc pi_l2_malloc
#define pmsis_l2_malloc_free pi_l2_free
#define pi_fc_l1_malloc pi_l2_malloc
#define pi_fc_l1_free pi_l2_free

/* The SDK's tests name its pools, to print them. */
typedef struct {
    void *first_free;
} pos_alloc_t;
void pos_alloc_dump(pos_alloc_t *pool);
