/* Buffers that a program carves out of one array. They have no red zones, so an overrun lands on valid
 * memory. Instead each pointer carries the tag of the buffer that it came from, through registers and memory.
 *
 * Tags are added and subtracted as the pointers are. An optimiser may reach b[i] as (a + i) + (b - a), and
 * that sum has the tag of b. Any other arithmetic scrambles a tag, and an access without a valid tag is not
 * checked. */
#include "checkers/checkers.h"

#define SERVICE_ARGUMENTS 3 /* no service takes a pointer to data in a later register */

typedef uint64_t Tag;

/* The tag holds only while the word has this value, so that other kinds of write need not clear it. */
typedef struct {
    Tag tag;
    uint32_t value, run;
} Stored;

/* A buffer's tag, modulo MAX_MARKED, is its index. */
typedef struct {
    Tag tag;
    Block block;
} Marked;

struct Tags {
    Tag registers[CORES][64], arguments[CORES][SERVICE_ARGUMENTS];
    uint32_t run;
    uint32_t marks, live_count, releases, reuses; /* in this run */
    Stored *words;
    Marked marked[MAX_MARKED];
    uint16_t live[MAX_MARKED], released[MAX_MARKED]; /* indices, oldest first; the second is a ring */
};

void arena_close(Checkers *checkers)
{
    if (checkers->tags)
        free(checkers->tags->words);
    free(checkers->tags);
}

/* Few programs mark buffers, so tags are followed only from the first mark of a run on. */
static struct Tags *follow_tags(Checkers *checkers)
{
    if (!checkers->tags && !((checkers->tags = calloc(1, sizeof(struct Tags))) &&
                             (checkers->tags->words = calloc(checkers->words, sizeof(Stored)))))
        abort();
    struct Tags *tags = checkers->tags;
    if (!checkers->has_marks) {
        memset(tags, 0, offsetof(struct Tags, run));
        tags->marks = tags->live_count = tags->releases = tags->reuses = 0;
        tags->run++;
        checkers->has_marks = true;
        set_interest(&checkers->observer, TRAIT_ANY);
    }
    return tags;
}

/* A core that starts with a pointer which its parent gave to a service gets its tag too. */
void arena_start(Checkers *checkers, int core, int parent, int argument)
{
    struct Tags *tags = checkers->tags;
    memset(tags->registers[core], 0, sizeof tags->registers[core]);
    if (argument)
        tags->registers[core][REG_A0] = tags->arguments[parent][argument];
}

static uint32_t live_count(const Checkers *checkers)
{
    return checkers->has_marks ? checkers->tags->live_count : 0;
}

static Marked *live(const Checkers *checkers, uint32_t position)
{
    return &checkers->tags->marked[checkers->tags->live[position]];
}

static bool overlaps(const Block *block, uint64_t address, uint32_t size)
{
    return size && block->size && address < (uint64_t)block->address + block->size &&
           block->address < address + size;
}

const Block *arena_buffer_at(const Checkers *checkers, uint32_t address)
{
    for (uint32_t n = 0; n < live_count(checkers); n++)
        if (overlaps(&live(checkers, n)->block, address, 1))
            return &live(checkers, n)->block;
    return NULL;
}

/* A hash, so that no sum or difference of other tags is equal to this one. */
static Tag new_tag(uint64_t number, uint32_t index)
{
    for (int round = 0; round < 3; round++)
        number = (number ^ number >> 29) * 0xbf58476d1ce4e5b9u;
    return (number >> 16) * MAX_MARKED + index;
}

/* Gives the core's result, which is the buffer's address, a tag. */
void arena_mark(Checkers *checkers, int core, const Block *block)
{
    struct Tags *tags = follow_tags(checkers);
    charge_search(machine_of(checkers), tags->live_count);
    for (uint32_t n = 0; n < tags->live_count; n++) {
        const Block *other = &live(checkers, n)->block;
        if (!overlaps(other, block->address, block->size))
            continue;
        if (other->label == block->label && other->address == block->address && other->size == block->size) {
            /* Each core, or each turn of a loop, may mark it again. */
            tags->registers[core][REG_A0] = live(checkers, n)->tag;
            return;
        }
        record_breach(checkers, core, &(Breach){RULE_OVERLAPPING_BUFFERS, .place = block->allocated_at},
                      block, other);
    }
    if (tags->live_count == MAX_MARKED)
        return end_run(machine_of(checkers), (Ending){END_TOO_MANY_MARKS, core, .limit = MAX_MARKED});
    uint32_t index = tags->marks < MAX_MARKED ? tags->marks : tags->released[tags->reuses++ % MAX_MARKED];
    tags->marked[index] = (Marked){tags->registers[core][REG_A0] = new_tag(++tags->marks, index), *block};
    tags->live[tags->live_count++] = index;
}

static void release(Checkers *checkers, uint32_t position, Place place)
{
    struct Tags *tags = checkers->tags;
    live(checkers, position)->block.is_freed = true;
    live(checkers, position)->block.freed_at = place;
    tags->released[tags->releases++ % MAX_MARKED] = tags->live[position];
    memmove(&tags->live[position], &tags->live[position + 1],
            (--tags->live_count - position) * sizeof *tags->live);
}

void arena_unmark(Checkers *checkers, int core, uint32_t address)
{
    Place place = place_of(machine_of(checkers), core);
    charge_search(machine_of(checkers), live_count(checkers));
    for (uint32_t n = live_count(checkers); n--;)
        if (live(checkers, n)->block.address == address)
            return release(checkers, n, place);
    record_breach(checkers, core, &(Breach){RULE_RELEASE_OF_NO_BUFFER, address, .place = place}, NULL, NULL);
}

/* Releases the buffers inside a block that is freed. */
void arena_forget(Checkers *checkers, const Block *block, Place place)
{
    charge_fill(machine_of(checkers), live_count(checkers) * sizeof(Marked));
    for (uint32_t n = live_count(checkers); n--;)
        if (overlaps(&live(checkers, n)->block, block->address, block->size))
            release(checkers, n, place);
}

static void check(Checkers *checkers, Tag tag, const Access *access)
{
    const Marked *marked = &checkers->tags->marked[tag % MAX_MARKED];
    const Block *buffer = &marked->block;
    uint32_t offset = access->address - buffer->address;
    if (!tag || marked->tag != tag || (!buffer->is_freed && (uint64_t)offset + access->size <= buffer->size))
        return;
    bool runs_off = !buffer->is_freed && offset < buffer->size;
    Sighting *sighting =
        record(checkers, SAW_MARKED, access, runs_off ? buffer->address + buffer->size : access->address);
    if (sighting && sighting->count == 1)
        sighting->block = *buffer;
}

/* The first argument of the service points to the external side, and the second to the local one. */
void arena_check_transfer(Checkers *checkers, const Transfer *transfer)
{
    for (int argument = 0, core = transfer->core; argument < 2; argument++) {
        Access access = {core, machine_of(checkers)->cores[core].pc, .write = argument == transfer->to_local,
                         .by_dma = true};
        access.address = transfer_extent(transfer, access.write, &access.size);
        check(checkers, checkers->tags->arguments[core][argument], &access);
    }
}

static Tag access_memory(Checkers *checkers, int core, uint32_t pc, const Instruction *it, uint32_t address)
{
    Machine *machine = machine_of(checkers);
    struct Tags *tags = checkers->tags;
    Access access = {core,
                     pc,
                     address,
                     it->width,
                     it->operation == OP_STORE,
                     false,
                     offset_of(machine, address, it->width)};
    Tag base = tags->registers[core][it->rs1], index = tags->registers[core][it->rs3];
    check(checkers, it->post_increment ? base : base + index, &access);
    if (access.offset == NOWHERE || access.size != 4 || address % 4)
        return 0;
    Stored *word = &tags->words[access.offset / 4];
    if (access.write) {
        Tag tag = tags->registers[core][it->rs2];
        if (tag || word->tag)
            *word = (Stored){tag, register_value(machine, it->rs2), tags->run};
        return 0;
    }
    return word->run == tags->run && !memcmp(&word->value, machine->memory + access.offset, 4) ? word->tag
                                                                                               : 0;
}

void arena_step(Checkers *checkers, int core, uint32_t pc, const Instruction *it, uint32_t address)
{
    Tag *tags = checkers->tags->registers[core], first = tags[it->rs1], second = tags[it->rs2], result = 0;
    if (it->width) {
        result = access_memory(checkers, core, pc, it, address);
        tags[it->rs1] += it->post_increment && it->rs1 ? tags[it->rs3] : 0;
    } else if (it->operation == OP_MAC && !first && !second) {
        result = tags[it->rs3];
    } else if (it->operation == OP_ECALL) {
        memcpy(checkers->tags->arguments[core], tags + REG_A0, SERVICE_ARGUMENTS * sizeof(Tag));
        tags[REG_A0] = 0;
    } else if (it->operation == OP_ADD) {
        result = first + second;
    } else if (it->operation == OP_SUBTRACT) {
        result = first - second;
    } else if (first != second) { /* two pointers into one buffer compare to a plain number */
        result = (first + 3 * second + pc) * 0x9e3779b97f4a7c15u | 1ull << 63;
    }
    if (it->rd)
        tags[it->rd] = result;
}
