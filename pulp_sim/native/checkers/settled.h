/* Most accesses of a kernel repeat one that the same core has just made, and the checkers can learn nothing
 * from those. Such an access is settled. Every engine skips it by this one test, and translated code has the
 * test in line.
 *
 * Each word of memory has an entry: the number of a turn, then a bit for each byte whose loads are settled in
 * that turn, and one for each byte whose stores are. Only the running core can change anything in a turn. */
#pragma once

#include "checkers/api.h"
#include "core/machine.h"

#define NEXT_TURN 0x100u

INLINE uint32_t settled_bits(uint32_t offset, uint32_t size, bool write)
{
    return ((1u << size) - 1) << (size == 4 ? 0 : offset % 4) << (write ? 4 : 0);
}

/* The access has to be aligned. */
INLINE bool is_settled(const uint32_t *settled, uint32_t turn, uint64_t offset, uint32_t size, bool write)
{
    uint32_t bits = settled_bits(offset, size, write);
    return (settled[offset / 4] | (bits ^ (NEXT_TURN - 1))) == (turn | (NEXT_TURN - 1));
}

/* A store settles the loads too. Stores to an output never settle, so that its last store is known. */
INLINE void settle(Checkers *checkers, uint32_t offset, uint32_t size, bool write, bool is_output)
{
    uint32_t *entry = &checkers->settled[offset / 4];
    uint32_t bits = settled_bits(offset, size, false) | settled_bits(offset, size, write && !is_output);
    *entry = (*entry > checkers->turn ? *entry : checkers->turn) | bits;
}

INLINE void unsettle(Checkers *checkers, uint32_t offset, uint32_t size)
{
    for (uint32_t word = offset / 4; word < (offset + size + 3) / 4; word++)
        checkers->settled[word] = 0;
}
