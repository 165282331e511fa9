/* Accesses to red zones, freed blocks and read-only memory. Python tells them apart by the address. */
#include "checkers/checkers.h"

bool bounds_check(Checkers *checkers, const Access *access, Marks marks)
{
    int needed = access->write ? WRITABLE : READABLE;
    if (marks.all & needed)
        return true;
    record(checkers, EVENT_BOUNDS, access, first_byte(checkers, access, needed, false));
    return false;
}
