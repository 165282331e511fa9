/* The buffers that a program has marked inside an arena. They have no red zones, and only their tags tell
 * them apart. */
#include "checkers/checkers.h"

static bool overlaps(const Block *block, uint64_t address, uint32_t size)
{
    return size && block->size && address < (uint64_t)block->address + block->size &&
           block->address < address + size;
}

const Block *marked_buffer_at(const Checkers *checkers, uint32_t address)
{
    for (uint32_t n = 0; n < checkers->marked.count; n++)
        if (overlaps(&checkers->marked.items[n], address, 1))
            return &checkers->marked.items[n];
    return NULL;
}

/* Gives the core's result, which is the buffer's address, a tag. */
void marked_add(Checkers *checkers, int core, const Block *block)
{
    Machine *machine = machine_of(checkers);
    Tag *result = &machine->cores[core].tags[REG_A0];
    charge_search(machine, checkers->marked.count);
    for (uint32_t n = 0; n < checkers->marked.count; n++) {
        const Block *other = &checkers->marked.items[n];
        if (!overlaps(other, block->address, block->size))
            continue;
        if (other->label == block->label && other->address == block->address && other->size == block->size) {
            *result = other->tag; /* each core, or each turn of a loop, may mark it again */
            return;
        }
        record_breach(checkers, core, &(Breach){RULE_OVERLAPPING_BUFFERS, .place = block->allocated_at},
                      block, other);
    }
    if (checkers->marked.count == MAX_MARKED)
        return end_run(machine, (Ending){END_TOO_MANY_MARKS, core, .limit = MAX_MARKED});
    Block *added = APPEND(&checkers->marked);
    *added = *block;
    *result = added->tag = tags_new(machine, block, 0);
}

static void release(Checkers *checkers, uint32_t position, Place place)
{
    tags_retire(machine_of(checkers), &checkers->marked.items[position], place);
    REMOVE(&checkers->marked, position);
}

void marked_release(Checkers *checkers, int core, uint32_t address)
{
    Place place = place_of(machine_of(checkers), core);
    charge_search(machine_of(checkers), checkers->marked.count);
    for (uint32_t n = checkers->marked.count; n--;)
        if (checkers->marked.items[n].address == address)
            return release(checkers, n, place);
    record_breach(checkers, core, &(Breach){RULE_RELEASE_OF_NO_BUFFER, address, .place = place}, NULL, NULL);
}

void marked_release_inside(Checkers *checkers, const Block *freed, Place place)
{
    charge_fill(machine_of(checkers), checkers->marked.count * sizeof(Block));
    for (uint32_t n = checkers->marked.count; n--;)
        if (overlaps(&checkers->marked.items[n], freed->address, freed->size))
            release(checkers, n, place);
}
