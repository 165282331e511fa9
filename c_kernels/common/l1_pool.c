#include "l1_pool.h"

#include "pmsis.h"

#define SLOTS 16

static struct slot {
    void *block; /* NULL if the slot is empty */
    size_t size;
    int taken;
} slots[SLOTS];

static struct slot *smallest_idle(size_t size)
{
    struct slot *best = NULL;
    for (struct slot *slot = slots; slot < slots + SLOTS; slot++)
        if (slot->block && !slot->taken && slot->size >= size && (!best || slot->size < best->size))
            best = slot;
    return best;
}

static struct slot *holding(const void *block)
{
    for (struct slot *slot = slots; slot < slots + SLOTS; slot++)
        if (slot->block == block)
            return slot;
    return NULL;
}

static struct slot *allocate(size_t size)
{
    struct slot *slot = holding(NULL);
    if (!slot || !(slot->block = pi_cl_l1_malloc(NULL, size)))
        return NULL;
    slot->size = size;
    return slot;
}

void *l1_pool_take(size_t count, size_t element_size)
{
    size_t size = count * element_size;
    struct slot *slot = smallest_idle(size);
    if (!slot && !(slot = allocate(size))) {
        l1_pool_release();
        if (!(slot = allocate(size)))
            return NULL;
    }
    slot->taken = 1;
    return slot->block;
}

void l1_pool_give(void *block)
{
    struct slot *slot = block ? holding(block) : NULL;
    if (slot)
        slot->taken = 0;
}

void l1_pool_release(void)
{
    for (struct slot *slot = slots; slot < slots + SLOTS; slot++)
        if (slot->block && !slot->taken) {
            pi_cl_l1_free(NULL, slot->block, slot->size);
            slot->block = NULL;
        }
}
