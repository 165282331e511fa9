/* The state of the race checker, and its answer for an access that conflicts with nothing. */
#pragma once

#include "checkers/api.h"
#include "core/machine.h"

typedef uint32_t Clock[CORES];

typedef struct {
    uint32_t time; /* on the clock of its core; 0 is before everything */
    uint32_t core : 5, slot : 22, write : 1, by_dma : 1, late : 1;
} Stamp;

/* The history of a word, or of one byte once the word is split. Between barriers, two unordered reads are
 * enough to keep, since whoever writes next is not both of those cores. A lock can order both and not a
 * third. */
typedef struct {
    Stamp write, reads[2];
    uint32_t sharers; /* cores that stored the same value again, or also waited for the transfer */
    uint32_t more;    /* one more than the index of its Split or of its Crowd */
} Cell;

typedef struct {
    uint32_t word; /* a split of an earlier run is known by this not matching */
    Cell bytes[4];
} Split;

/* The latest read of each core, for a cell that more than two have read. */
typedef struct {
    uint32_t offset; /* as with Split.word */
    Stamp reads[CORES];
} Crowd;

struct Races {
    Stamp now; /* of the running core */
    const uint32_t *clock;
    Clock clocks[CORES], at_start;
    uint32_t words, split_count, split_capacity, crowd_count, crowd_capacity;
    Cell *cells;
    Split *splits;
    Crowd *crowds;
};

#define UNORDERED(stamp) ((stamp).time > clock[(stamp).core])

static inline Split *split_of(struct Races *races, uint32_t word)
{
    uint32_t number = races->cells[word].more - 1;
    return number < races->split_count && races->splits[number].word == word ? &races->splits[number] : NULL;
}

static inline bool same_interval(Stamp one, Stamp other)
{
    return one.core == other.core && one.time == other.time;
}

INLINE void races_resume(struct Races *races, int core)
{
    races->clock = races->clocks[core];
    races->now = (Stamp){.time = races->clock[core], .core = core};
}

INLINE void keep_write(Cell *cell, Stamp now)
{
    *cell = (Cell){.write = now, .more = cell->more};
}

INLINE void keep_read(Stamp *replaced, Stamp now)
{
    if (!replaced->write || !same_interval(*replaced, now)) /* is_update needs to know of that store */
        *replaced = now;
}

/* Whether the core has read the cell since it last synchronised, without storing to it first. */
INLINE bool is_update(const Cell *cell, Stamp now, const uint32_t *clock)
{
    bool has_read = false, has_stored = same_interval(cell->write, now) ||
                                        (UNORDERED(cell->write) && cell->sharers >> now.core & 1);
    for (int n = 0; n < 2; n++)
        if (same_interval(cell->reads[n], now))
            *(cell->reads[n].write ? &has_stored : &has_read) = true;
    return has_read && !has_stored && !now.by_dma;
}

/* Keeps an access to a whole word by the running core, if it is clear that races_check would report nothing.
 * Otherwise it changes nothing and returns false. It does not serve a run that keeps every read. */
INLINE bool races_pass_word(struct Races *races, uint32_t word, uint32_t slot, bool write, bool unchanged)
{
    Cell *cell = &races->cells[word];
    const uint32_t *clock = races->clock;
    Stamp now = races->now, *reads = cell->reads;
    now.slot = slot;
    now.write = write;
    if (UNLIKELY((cell->more && split_of(races, word)) || UNORDERED(cell->write)))
        return false;
    if (!write)
        return keep_read(&reads[UNORDERED(reads[0])], now), true;
    if (UNLIKELY(UNORDERED(reads[0]) || UNORDERED(reads[1])))
        return false;
    if (!unchanged)
        return keep_write(cell, now), true;
    if (is_update(cell, now, clock))
        return keep_write(cell, now), true;
    cell->sharers |= 1u << now.core;
    return keep_read(&reads[0], now), true;
}
