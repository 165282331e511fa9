#pragma once

#include "core/machine.h"
#include "probes/api.h"

/* Returns the first of the ranges that an instruction accesses, or -1. */
static inline int watched_by(const Watched *ranges, int count, const Instruction *it, uint32_t address)
{
    for (int n = 0; it->width && n < count; n++)
        if (address < ranges[n].end && address + it->width > ranges[n].start &&
            (it->operation == OP_STORE ? ranges[n].on_write : ranges[n].on_read))
            return n;
    return -1;
}
