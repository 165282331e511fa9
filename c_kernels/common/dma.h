/* Any number of DMA transfers, of any size, that one core starts and then waits for at once. */
#pragma once

#include "pmsis.h"

struct dma_batch {
    pi_cl_dma_copy_2d_t copy;
    int pending; /* starts at 0 */
};

/* Copies `rows` rows of `length` bytes. They are `stride` bytes apart outside, and packed in L1. */
void dma_start(struct dma_batch *batch, pi_cl_dma_dir_e direction, const void *outside, const void *local,
               int rows, int length, int stride);

void dma_finish(struct dma_batch *batch);
