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
