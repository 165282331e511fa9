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

void dma_claim(Checkers *checkers, const Access *access)
{
    uint8_t *shadow = checkers->shadow + access->offset;
    uint16_t *readers = checkers->dma_readers + access->offset;
    for (uint32_t n = 0; n < access->size; n++) {
        if (!access->write)
            readers[n] = shadow[n] & DMA_SOURCE ? readers[n] + 1 : 1;
        shadow[n] |= access->write ? DMA_TARGET : DMA_SOURCE;
    }
}

void dma_release(Checkers *checkers, const Access *access)
{
    uint8_t *shadow = checkers->shadow + access->offset;
    uint16_t *readers = checkers->dma_readers + access->offset;
    for (uint32_t n = 0; n < access->size; n++)
        if (access->write)
            shadow[n] &= ~DMA_TARGET;
        else if (--readers[n] == 0)
            shadow[n] &= ~DMA_SOURCE;
}
