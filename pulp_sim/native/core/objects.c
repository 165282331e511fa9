/* Finds what an address belongs to. */
#include "core/machine.h"
#include "core/vector.h"

/* NULL unless all the bytes lie in one level. */
Level *level_of(Machine *machine, uint32_t address, uint32_t size)
{
    for (int n = 0; n < LEVELS; n++)
        if (window_holds(&machine->windows[n], address, size))
            return &machine->levels[n];
    return NULL;
}

/* The position of the first block that starts after the address. */
uint32_t blocks_after(const Blocks *blocks, uint32_t address)
{
    uint32_t low = 0, high = blocks->count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (blocks->items[middle].address > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* A block whose red zone holds the address is closer than any other. */
static int64_t distance(const Block *block, int64_t address)
{
    int64_t start = block->address, end = start + block->size;
    bool in_its_zone = start - block->before <= address && address < end + block->after;
    int64_t below = start - address, above = address - end + 1;
    return (below > above ? below : above) + (in_its_zone ? 0 : INT64_C(1) << 40);
}

static Block *closer(Block *best, const Blocks *blocks, uint32_t address)
{
    uint32_t after = blocks_after(blocks, address);
    for (uint32_t n = after ? after - 1 : 0; n <= after && n < blocks->count; n++)
        if (!best || distance(&blocks->items[n], address) < distance(best, address))
            best = &blocks->items[n];
    return best;
}

/* The block that holds the address, or else the closest. It moves when another is allocated. */
Block *object_near(Machine *machine, uint32_t address)
{
    const Level *level = level_of(machine, address, 1);
    if (!level)
        return NULL;
    /* The SDK has a heap among its statics. */
    bool is_mixed = level->blocks.count && level->blocks.items[0].address < level->heap_start;
    bool is_static = address < level->heap_start && level->statics.count;
    Block *best = is_static || is_mixed ? closer(NULL, &level->statics, address) : NULL;
    return is_static && !is_mixed ? best : closer(best, &level->blocks, address);
}

/* They have to come in the order of their addresses. */
void object_add_static(Level *level, uint32_t label, uint32_t address, uint32_t size)
{
    *APPEND(&level->statics) = (Block){.use = USE_STATIC, .label = label, .address = address, .size = size};
}
