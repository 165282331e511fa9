/* Accesses to red zones, freed blocks and read-only memory. Python tells them apart by the address. */
#include "checkers/checkers.h"

bool bounds_check(Checkers *checkers, const Access *access, Marks marks)
{
    int needed = access->write ? WRITABLE : READABLE;
    if (marks.all & needed)
        return true;
    /* The next run has to clear whatever this one has changed. The DMA marks what it reads too. */
    uint32_t *reach = &checkers->stray_reach[access->address >= machine_of(checkers)->code_address];
    if ((access->write || access->by_dma) && access->address + access->size > *reach)
        *reach = access->address + access->size;
    record(checkers, EVENT_BOUNDS, access, first_byte(checkers, access, needed, false));
    return false;
}
