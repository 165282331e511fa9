#pragma once

#include "engines/observer.h"
#include "timing/api.h"

/* Request.resource: an L1 bank, an FPU, the float divider, or else the number of a line of code. */
#define FIRST_FPU 64
#define DIVIDER 80
#define RESOURCES 96

void pipeline_step(Observer *observer, uint32_t pc, const Instruction *instruction, uint32_t detail);
void pipeline_steps(Observer *observer, uint32_t pc, uint32_t count, const uint32_t *details);

/* Returns whether the line was in the cache. A missing line is loaded, and `*entry` is set to its index. */
static inline bool cache_fetch(Cache *cache, uint32_t ways, uint32_t line, uint32_t *entry)
{
    uint32_t first = (line & cache->set_mask) * ways;
    for (*entry = first; *entry < first + ways; ++*entry)
        if (cache->tags[*entry] == line)
            return true;
    /* An 8-bit linear-feedback shift register, with taps 8, 4, 3 and 2, picks the line to evict. */
    cache->random = cache->random << 1 | !__builtin_parity(cache->random & 0x8e);
    *entry = first + (cache->random & (ways - 1));
    cache->tags[*entry] = line;
    return false;
}
