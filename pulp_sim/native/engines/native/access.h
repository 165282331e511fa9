/* Loads and stores, for both native tiers. Each is checked before it touches the host's memory. */
#pragma once

#include "engines/engine.h"

INLINE void fault(Machine *machine, uint32_t address, bool write)
{
    machine->stop = write ? STOP_WRITE : STOP_READ;
    machine->cores[machine->core].fault_address = address;
}

/* As `reach`, for the test-and-set alias. A load leaves all ones, and finds the old value in the unused
 * memory behind the alias. A store is an ordinary one. */
OUT_OF_LINE __attribute__((cold)) uint32_t reach_alias(Machine *machine, uint32_t address, uint32_t width,
                                                       bool write)
{
    uint32_t offset = reach(machine, unaliased(machine, address, width), width, write);
    if (offset == NOWHERE || write)
        return offset;
    uint32_t old_value = machine->windows[L1_WINDOW].offset + machine->windows[L1_WINDOW].alias_bit;
    STORE(machine->memory + old_value, width, LOAD(machine->memory + offset, width, false));
    STORE(machine->memory + offset, width, UINT32_MAX);
    return old_value;
}

/* Runs a load or a store on the registers `x`. Returns false if it faults. The last four arguments repeat the
 * instruction's fields, so that a caller that knows them gets code for just that form. */
INLINE bool run_access(Machine *machine, uint32_t *x, Instruction *it, bool write, uint32_t width,
                       bool sign_extends, bool post_increment)
{
    uint32_t sum = x[it->rs1] + it->imm + x[it->rs3], address = post_increment ? x[it->rs1] : sum;
    uint32_t offset = reach(machine, address, width, write), value = x[it->rs2];
    if (post_increment)
        x[it->rs1] = sum;
    if (UNLIKELY(offset == NOWHERE) && (offset = reach_alias(machine, address, width, write)) == NOWHERE) {
        machine->cores[machine->core].fault_value = value;
        return fault(machine, address, write), false;
    }
    it->in_l2 = address >= machine->code_address;
    if (write)
        STORE(machine->memory + offset, width, value);
    else
        x[it->rd] = LOAD(machine->memory + offset, width, sign_extends);
    x[0] = 0;
    return true;
}

/* For an access that translated code cannot run by itself; `checkers` may be NULL. Returns its place on the
 * host, or NULL if the block has to be left: the core has stopped, or the checkers now need to see every
 * instruction and the access has run. */
OUT_OF_LINE uint8_t *reach_slowly(Machine *machine, Observer *checkers, uint32_t pc, uint32_t address)
{
    Core *core = &machine->cores[machine->core];
    Instruction *it = &machine->decoded[slot_of(machine, pc)];
    if (checkers)
        checkers->step(checkers, pc, it, address);
    if (UNLIKELY(machine->stop != STOP_QUANTUM))
        return core->pc = pc, NULL;
    bool write = it->operation == OP_STORE;
    uint32_t offset = reach(machine, address, it->width, write);
    if (LIKELY(offset != NOWHERE && !(machine->stepwise_interest & TRAIT_ANY)))
        return machine->memory + offset;
    run_access(machine, core->registers, it, write, it->width, it->sign_extends, it->post_increment);
    return core->pc = pc, NULL;
}

#define POST_INCREMENT (1u << 24)
#define HAS_SHORTCUT (1u << 25)
/* `data` is the register that is loaded or stored. */
#define OPERANDS(base, data, index, post_increment, has_shortcut)                                            \
    ((base) | (data) << 8 | (index) << 16 | (post_increment) * POST_INCREMENT | (has_shortcut) * HAS_SHORTCUT)
