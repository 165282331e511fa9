/* Moves the data of a DMA transfer. sim/hardware/dma.py decides everything else. */
#include <string.h>

#include "engines/engine.h"

bool transfer_fits(const Machine *machine, const Transfer *transfer)
{
    Row row;
    for (uint32_t number = 0; (row = row_at(transfer, number)).size; number++)
        if (reach(machine, row.from, row.size, false) == NOWHERE ||
            reach(machine, row.to, row.size, true) == NOWHERE)
            return false;
    return true;
}

/* It has to fit. */
void transfer_move(Machine *machine, const Transfer *transfer)
{
    Row row;
    for (uint32_t number = 0; (row = row_at(transfer, number)).size; number++)
        memmove(machine->memory + reach(machine, row.to, row.size, true),
                machine->memory + reach(machine, row.from, row.size, false), row.size);
}
