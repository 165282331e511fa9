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

struct Tags {
    Tag registers[CORES][64], arguments[CORES][SERVICE_ARGUMENTS];
    uint32_t run;
    Stored *words;
};

/* Few programs mark buffers, so this waits for the first mark. */
bool arena_open(Checkers *checkers, uint32_t memory_size)
{
    if (checkers->tags)
        return true;
    checkers->marked = calloc(MAX_MARKED, sizeof(Marked));
    checkers->tags = calloc(1, sizeof(struct Tags));
    return checkers->marked && checkers->tags &&
           (checkers->tags->words = calloc(memory_size / 4, sizeof(Stored)));
}

void arena_close(Checkers *checkers)
{
    if (checkers->tags)
        free(checkers->tags->words);
    free(checkers->tags);
    free(checkers->marked);
}

void arena_start(Checkers *checkers, int core)
{
    memset(checkers->tags->registers[core], 0, sizeof checkers->tags->registers[core]);
}

/* Tags are followed only from the first mark of a run on. */
void arena_tag_result(Checkers *checkers, int core, uint64_t tag)
{
    struct Tags *tags = checkers->tags;
    if (!checkers->has_marks) {
        *tags = (struct Tags){.run = tags->run + 1, .words = tags->words};
        checkers->has_marks = true;
        set_interest(&checkers->observer, TRAIT_ANY);
    }
    tags->registers[core][REG_A0] = tag;
}

void arena_pass_argument(Checkers *checkers, int parent, int argument, int core)
{
    checkers->tags->registers[core][REG_A0] = checkers->tags->arguments[parent][argument];
}

static void check(Checkers *checkers, Tag tag, const Access *access)
{
    const Marked *buffer = &checkers->marked[tag % MAX_MARKED];
    uint32_t offset = access->address - buffer->address;
    if (!tag || buffer->tag != tag || (buffer->live && (uint64_t)offset + access->size <= buffer->size))
        return;
    bool runs_off = buffer->live && offset < buffer->size;
    Event *event =
        record(checkers, EVENT_MARKED, access, runs_off ? buffer->address + buffer->size : access->address);
    if (event && event->count == 1)
        event->buffer = tag % MAX_MARKED;
}

void arena_check_argument(Checkers *checkers, int core, int argument, uint32_t address, uint32_t size,
                          bool write)
{
    Access access = {core, machine_of(checkers)->cores[core].pc, address, size, write, true, 0};
    check(checkers, checkers->tags->arguments[core][argument], &access);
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
