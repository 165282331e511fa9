/* Between its start and its wait, a transfer's target may not be touched and its source may not be written.
 */
#include "checkers/checkers.h"

bool dma_check(Checkers *checkers, const Access *access, Marks marks)
{
    int forbidden = access->write ? DMA_SOURCE | DMA_TARGET : DMA_TARGET;
    if (!(marks.any & forbidden))
        return true;
    record(checkers, SAW_DMA, access, first_byte(checkers, access, forbidden, true));
    return false;
}

/* The loops have no branch, and nothing that they store can change their bounds, so they are vectorised. */
void dma_claim(Checkers *checkers, const Access *access)
{
    uint8_t *restrict shadow = checkers->shadow + access->offset;
    uint16_t *restrict readers = checkers->dma_readers + access->offset;
    const uint32_t size = access->size, mark = access->write ? DMA_TARGET : DMA_SOURCE;
    for (uint32_t n = 0; mark == DMA_SOURCE && n < size; n++)
        readers[n] = readers[n] * !!(shadow[n] & DMA_SOURCE) + 1;
    for (uint32_t n = 0; n < size; n++)
        shadow[n] |= mark;
}

void dma_release(Checkers *checkers, const Access *access)
{
    uint8_t *restrict shadow = checkers->shadow + access->offset;
    uint16_t *restrict readers = checkers->dma_readers + access->offset;
    const uint32_t size = access->size;
    if (access->write)
        for (uint32_t n = 0; n < size; n++)
            shadow[n] &= ~DMA_TARGET;
    else
        for (uint32_t n = 0; n < size; n++)
            shadow[n] &= ~(DMA_SOURCE * (--readers[n] == 0));
}
