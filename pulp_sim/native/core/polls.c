/* Finds the loops in the user's code that only poll the memory. Such a loop stores nothing, and no register
 * takes a value from one pass into the next, so only another core's store can end it. */
#include "core/machine.h"

#define LONGEST_LOOP 96 /* bytes; a word of 64 bits has one for each of its slots */
#define LOOK_AHEAD 8    /* instructions */

static bool has_no_effect(const Instruction *it)
{
    switch (it->operation) {
    case OP_LOAD:
        return !it->post_increment;
    case OP_JUMP:
        return !it->rd;
    case OP_ALU:
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_MAC:
    case OP_MUL:
    case OP_BRANCH:
    case OP_FLOAT:
    case OP_FLOAT_COMPARE:
    case OP_FLOAT_MOVE:
        return true;
    }
    return false;
}

static bool only_polls(const Instruction *first, const Instruction *last)
{
    uint64_t written = 0, read_first = 0;
    bool loads = false;
    for (const Instruction *it = first; it <= last && has_no_effect(it); it += it->size / 2) {
        read_first |= (1ull << it->rs1 | 1ull << it->rs2 | 1ull << it->rs3) & ~written;
        written |= it->rd ? 1ull << it->rd : 0;
        loads |= it->operation == OP_LOAD;
        if (it == last)
            return loads && !(read_first & written);
    }
    return false;
}

/* The slots that can follow this one in a pass from slot 0 to `last`, as bits. */
static uint64_t successors(const Instruction *first, int slot, int last)
{
    const Instruction *it = &first[slot];
    bool jumps = it->operation == OP_BRANCH || it->operation == OP_JUMP;
    uint64_t target = jumps && it->imm > 0 && slot + it->imm / 2 <= last ? 1ull << (slot + it->imm / 2) : 0;
    return target | (uint64_t)(it->operation != OP_JUMP) << (slot + it->size / 2);
}

/* The slots that a pass can take, as bits. A branch back to a block that the optimiser has merely put earlier
 * makes no loop, and has none. */
static uint64_t slots_in_loop(const Instruction *first, int last)
{
    uint64_t reached = 1;
    for (int slot = 0; slot < last; slot++)
        if (reached >> slot & 1)
            reached |= successors(first, slot, last);
    uint64_t in_loop = reached & 1ull << last;
    for (int slot = last; slot--;)
        if (reached >> slot & 1 && successors(first, slot, last) & in_loop)
            in_loop |= 1ull << slot;
    return in_loop;
}

/* The optimiser may copy a loop's first load, and its test, in front of the loop. */
static bool leads_to_poll(const Machine *machine, const Instruction *load, int64_t slot, int steps)
{
    if (!steps || slot < 0 || slot >= machine->code_size / 2)
        return false;
    const Instruction *it = &machine->decoded[slot];
    if (it->traits & TRAIT_POLL && it->operation == OP_LOAD && it->rs1 == load->rs1 && it->imm == load->imm)
        return true;
    if (!has_no_effect(it) || it->rd == load->rs1)
        return false;
    bool jumps = it->operation == OP_BRANCH || it->operation == OP_JUMP;
    return (jumps && leads_to_poll(machine, load, slot + it->imm / 2, steps - 1)) ||
           (it->operation != OP_JUMP && leads_to_poll(machine, load, slot + it->size / 2, steps - 1));
}

void polls_find(Machine *machine)
{
    Instruction *decoded = machine->decoded;
    for (int64_t slot = 0; slot < machine->code_size / 2; slot++) {
        Instruction *last = &decoded[slot];
        bool goes_back = (last->operation == OP_BRANCH || last->operation == OP_JUMP) && last->imm < 0;
        if (goes_back && !(last->traits & TRAIT_RUNTIME) && last->imm >= -LONGEST_LOOP &&
            slot + last->imm / 2 >= 0 && only_polls(last + last->imm / 2, last)) {
            Instruction *first = last + last->imm / 2;
            for (uint64_t left = slots_in_loop(first, last - first); left; left &= left - 1) {
                Instruction *it = &first[__builtin_ctzll(left)];
                it->traits |= TRAIT_POLL;
                machine->has_polls |= it->operation == OP_LOAD;
            }
        }
    }
    for (int64_t slot = 0; machine->has_polls && slot < machine->code_size / 2; slot++) {
        Instruction *it = &decoded[slot];
        if (it->operation == OP_LOAD && it->rd != it->rs1 &&
            leads_to_poll(machine, it, slot + it->size / 2, LOOK_AHEAD))
            it->traits |= TRAIT_POLL;
    }
}
