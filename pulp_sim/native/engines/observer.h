/* Helpers for observers, which watch the instructions that a machine runs. */
#pragma once

#include "engines/api.h"

#define CONTROLLER (CORES - 1)
#define L1_WINDOW 0
#define NULL_WINDOW 2
#define NOWHERE UINT32_MAX

/* Returns the offset of `size` guest bytes in the machine's memory, or NOWHERE if they are not mapped.
 * Every shadow memory uses the same offsets. */
static inline uint32_t offset_of(const Machine *machine, uint32_t address, uint32_t size)
{
    for (const Window *window = machine->windows; window != machine->windows + 3; window++)
        if ((uint64_t)(address - window->address) + size <= window->size)
            return window->offset + (address - window->address);
    return NOWHERE;
}

static inline uint32_t register_value(Machine *machine, int number)
{
    return machine->read_register(machine, number);
}

static inline void widen_interest(Observer *observer, uint32_t traits)
{
    observer->interest |= traits;
    observer->machine->interest |= traits;
}

static inline uint32_t slot_of(const Machine *machine, uint32_t pc)
{
    return (pc - machine->code_address) / 2;
}
