/* Keeps each call chain and each name once, so that a block or a transfer needs only a number for it. */
#include "core/machine.h"
#include "core/vector.h"

#define HEADER 2
#define MOST_WORDS (16u << 20)
#define BUCKETS (sizeof((InternTable *)0)->buckets / sizeof(Interned))
#define LONGEST_SEARCH 32 /* past this a second copy costs less than finding the first */

/* Returns 0 once the table is full. */
Interned intern(Machine *machine, const void *bytes, uint32_t size)
{
    InternTable *table = &machine->interned;
    uint32_t hash = size, words = HEADER + (size + 3) / 4;
    for (uint32_t n = 0; n < size; n += size % 4 ? 1 : 2)
        hash = (hash ^ ((const uint8_t *)bytes)[n]) * 0x01000193u;
    Interned *bucket = &table->buckets[(hash >> 12) % BUCKETS], entry = *bucket;
    for (int searched = 0; entry && searched < LONGEST_SEARCH; entry = table->words[entry - 1], searched++)
        if (table->words[entry - HEADER] == size && !memcmp(&table->words[entry], bytes, size))
            return entry;
    if (table->count + words > MOST_WORDS)
        return 0;
    table->words = with_room(table->words, table->count + words, &table->capacity, sizeof *table->words);
    entry = table->count + HEADER;
    table->count += words;
    table->words[entry - HEADER] = size;
    table->words[entry - 1] = *bucket;
    memcpy(&table->words[entry], bytes, size);
    return *bucket = entry;
}

uint32_t interned_size(const Machine *machine, Interned entry)
{
    return entry ? machine->interned.words[entry - HEADER] : 0;
}

void intern_reset(Machine *machine)
{
    if (machine->interned.count)
        memset(machine->interned.buckets, 0, sizeof machine->interned.buckets);
    machine->interned.count = 0;
}

/* Without an observer that follows the calls, only the innermost one is known. */
Place place_of(Machine *machine, int core)
{
    uint32_t pc = machine->cores[core].pc, depth = 1;
    uint32_t words[1 + CHAIN_DEPTH] = {
        core, is_users(machine, pc) ? pc : machine->cores[core].registers[REG_RA] - 2};
    for (int n = 0; n < machine->observer_count; n++)
        if (machine->observers[n]->chain)
            depth = machine->observers[n]->chain(machine->observers[n], core, words + 1);
    return intern(machine, words, (1 + depth) * sizeof *words);
}
