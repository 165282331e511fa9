/* The bytes that a DMA transfer covers. */
#include "cluster/cluster.h"

uint32_t transfer_extent(const Transfer *transfer, bool is_target, uint32_t *reach)
{
    int64_t first = is_target ? transfer->target : transfer->source, length = transfer->length;
    int64_t stride = (int32_t)(is_target ? transfer->target_stride : transfer->source_stride);
    if (transfer->size <= length)
        return *reach = transfer->size, first;
    int64_t rows = (transfer->size - 1) / length, last = first + rows * stride;
    int64_t low = first < last ? first : last, high = last + (transfer->size - 1) % length + 1;
    int64_t full = (stride > 0 ? last - stride : first) + length; /* the last row may be short */
    high = full > high ? full : high;
    *reach = high - low > UINT32_MAX ? UINT32_MAX : high - low;
    return low;
}

static bool side_holds(const Transfer *transfer, bool is_target, uint32_t address)
{
    uint32_t reach, inside = address - transfer_extent(transfer, is_target, &reach);
    int64_t stride = llabs((int32_t)(is_target ? transfer->target_stride : transfer->source_stride));
    return inside < reach && inside % (stride ? stride : 1) < transfer->length;
}

const Transfer *dma_transfer_at(const Dma *dma, uint32_t address, bool *is_target)
{
    for (int side = 2; side--;)
        for (uint32_t number = 0; number < dma->pending.count; number++) {
            const Group *group = &dma->pending.items[number];
            for (uint32_t n = 0; n < group->count; n++)
                if (side_holds(&group->items[n], side, address))
                    return *is_target = side, &group->items[n];
        }
    return NULL;
}
