/* Overruns of statics that have no red zones. A register that a loop moves only by post-increment accesses is
 * one pointer, so all of those accesses have to lie in the object where the first one did. */
#include "checkers/checkers.h"

static const Extent *static_at(const Checkers *checkers, uint32_t address)
{
    const Extent *first = checkers->statics;
    for (int count = checkers->static_count; count > 1; count -= count / 2)
        first += first[count / 2].address <= address ? count / 2 : 0;
    return address - first->address < first->size ? first : NULL;
}

void walks_step(Checkers *checkers, int core, uint32_t pc, const Instruction *it, uint32_t address)
{
    Walk *walks = checkers->walks[core], *walk = &walks[it->rs1];
    checkers->walk_steps--;
    if (it->post_increment && !(it->traits & TRAIT_RUNTIME)) {
        if (!walk->pc)
            walk->object = static_at(checkers, address);
        walk->loops |= pc <= walk->pc;
        walk->pc = pc;
        const Extent *object = walk->object;
        if (object && walk->loops && address - object->address >= object->size) {
            Access access = {.core = core,
                             .pc = pc,
                             .address = address,
                             .size = it->width,
                             .write = it->operation == OP_STORE};
            record_pair(checkers, SAW_WALK, &access, address, &(Access){.address = object->address});
        }
    } else if (it->post_increment) {
        *walk = (Walk){0};
    }
    walks[it->rd] = (Walk){0};
}
