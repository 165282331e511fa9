#include "dma.h"

#include "share.h"

/* The SDK silently truncates a size to 16 bits. */
#define LARGEST_TRANSFER 0xFFF8

static void issue(struct dma_batch *batch, pi_cl_dma_dir_e direction, uintptr_t outside, uintptr_t local,
                  int rows, int length, int stride)
{
    /* Only the first transfer's descriptor gets an id, so the later ones must not overwrite it. */
    pi_cl_dma_copy_2d_t merged, *copy = batch->pending ? &merged : &batch->copy;
    copy->ext = outside;
    copy->loc = local;
    copy->size = rows * length;
    copy->dir = direction;
    copy->length = length;
    copy->stride = stride;
    copy->merge = batch->pending;
    batch->pending = 1;
    if (rows == 1)
        pi_cl_dma_memcpy((pi_cl_dma_copy_t *)copy);
    else
        pi_cl_dma_memcpy_2d(copy);
}

void dma_start(struct dma_batch *batch, pi_cl_dma_dir_e direction, const void *outside, const void *local,
               int rows, int length, int stride)
{
    if (rows <= 0 || length <= 0)
        return;
    if (stride == length) {
        length *= rows;
        rows = 1;
    }
    int at_once = rows * length <= LARGEST_TRANSFER ? rows : imax(1, LARGEST_TRANSFER / length);
    for (int row = 0; row < rows; row += at_once)
        for (int done = 0; done < length; done += LARGEST_TRANSFER)
            issue(batch, direction, (uintptr_t)outside + row * stride + done,
                  (uintptr_t)local + row * length + done, imin(at_once, rows - row),
                  imin(LARGEST_TRANSFER, length - done), stride);
}

void dma_finish(struct dma_batch *batch)
{
    if (batch->pending)
        pi_cl_dma_wait(&batch->copy);
    batch->pending = 0;
}
