/* A batch of DMA transfers. One core starts any number of them, of any size, and waits for them together. */
#pragma once

#include "pmsis.h"

struct dma_batch {
    pi_cl_dma_copy_2d_t copy;
    int pending; /* the caller sets this to 0 first */
};

/* Starts to copy `rows` rows of `length` bytes. They are `stride` bytes apart in L2, and packed in L1. */
void dma_start(struct dma_batch *batch, pi_cl_dma_dir_e direction, const void *outside, const void *local,
               int rows, int length, int stride);

/* Waits for every transfer of the batch. */
void dma_finish(struct dma_batch *batch);
