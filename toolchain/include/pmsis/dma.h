/* The cluster's DMA. Sizes are in bytes. In a 2D transfer, rows of `length` bytes start `stride` bytes
 * apart on the external side and are packed on the local side. */
#pragma once

#include <stdint.h>

#include "pulp_sim/services.h"

typedef enum { PI_CL_DMA_DIR_LOC2EXT = 0, PI_CL_DMA_DIR_EXT2LOC = 1 } pi_cl_dma_dir_e;

typedef struct pi_cl_dma_cmd_s {
    int id;
    struct pi_cl_dma_cmd_s *next;
} pi_cl_dma_cmd_t;

typedef struct pi_cl_dma_copy_s {
    uint32_t ext; /* starting the copy writes its id here, unless it is merged */
    uint32_t loc;
    uint32_t id;   /* unused, as in the SDK */
    uint32_t size; /* 16 bits in the SDK; wider here, so that truncation can be reported */
    pi_cl_dma_dir_e dir;
    uint8_t merge; /* merge with the core's previous transfer, so that the wait on that one covers both */
    uint32_t stride, length;
} pi_cl_dma_copy_t, pi_cl_dma_copy_2d_t;

enum { PULP_SIM_DMA_TO_LOCAL = 1, PULP_SIM_DMA_MERGE = 2, PULP_SIM_DMA_2D = 4, PULP_SIM_DMA_SHORT_SIZE = 8 };

PULP_SIM_INLINE void pi_cl_dma_cmd(uint32_t ext, uint32_t loc, uint32_t size, pi_cl_dma_dir_e dir,
                                   pi_cl_dma_cmd_t *cmd)
{
    int id = (int)PULP_SIM_CALL7(DMA_START, ext, loc, size, 0, 0, (dir & 1) | PULP_SIM_DMA_SHORT_SIZE, cmd);
    if (cmd)
        cmd->id = id;
}

PULP_SIM_INLINE void pi_cl_dma_cmd_2d(uint32_t ext, uint32_t loc, uint32_t size, uint32_t stride,
                                      uint32_t length, pi_cl_dma_dir_e dir, pi_cl_dma_cmd_t *cmd)
{
    int id = (int)PULP_SIM_CALL7(DMA_START, ext, loc, size, stride, length, (dir & 1) | PULP_SIM_DMA_2D, cmd);
    if (cmd)
        cmd->id = id;
}

PULP_SIM_INLINE void pi_cl_dma_memcpy(pi_cl_dma_copy_t *copy)
{
    unsigned mode = (copy->dir & 1) | (copy->merge ? PULP_SIM_DMA_MERGE : 0) | PULP_SIM_DMA_SHORT_SIZE;
    uint32_t id = PULP_SIM_CALL7(DMA_START, copy->ext, copy->loc, copy->size, 0, 0, mode, copy);
    if (!(mode & PULP_SIM_DMA_MERGE))
        copy->ext = id;
}

PULP_SIM_INLINE void pi_cl_dma_memcpy_2d(pi_cl_dma_copy_2d_t *copy)
{
    unsigned mode =
        (copy->dir & 1) | (copy->merge ? PULP_SIM_DMA_MERGE : 0) | PULP_SIM_DMA_2D | PULP_SIM_DMA_SHORT_SIZE;
    uint32_t id =
        PULP_SIM_CALL7(DMA_START, copy->ext, copy->loc, copy->size, copy->stride, copy->length, mode, copy);
    if (!(mode & PULP_SIM_DMA_MERGE))
        copy->ext = id;
}

PULP_SIM_INLINE void pi_cl_dma_wait(void *copy)
{
    typedef uint32_t __attribute__((may_alias)) any_id;
    uint32_t id = copy ? *(any_id *)copy : 0;
    PULP_SIM_CALL3(DMA_WAIT, id, copy, 0);
}

PULP_SIM_INLINE void pi_cl_dma_cmd_wait(pi_cl_dma_cmd_t *cmd)
{
    pi_cl_dma_wait(cmd);
}

PULP_SIM_INLINE void pi_cl_dma_flush(void)
{
    PULP_SIM_CALL0(DMA_FLUSH);
}
