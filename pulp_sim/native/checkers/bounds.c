/* Accesses to red zones, freed blocks and read-only memory. Python tells them apart by the address. */
#include "checkers/checkers.h"

bool bounds_check(Checkers *checkers, const Access *access, Marks marks)
{
    int needed = access->write ? WRITABLE : READABLE;
    if (marks.all & needed)
        return true;
    /* The next run has to clear whatever this one has changed. The DMA marks what it reads too. */
    Level *level = level_of(machine_of(checkers), access->address, 1);
    if (level && (access->write || access->by_dma) && access->address + access->size > level->stray_end)
        level->stray_end = access->address + access->size;
    record(checkers, SAW_BOUNDS, access, first_byte(checkers, access, needed, false));
    return false;
}
