/* For translated code that no checker watches. It keeps the guest's registers in local variables.
 * sim/machine/translation/unobserved.py writes that code. */
#pragma once

#include "engines/native/access.h"
#include "engines/native/pulp_effects.h"
#include "timing/steps.h"

/* Without devices, a fault ends the run, so the registers are not written back. `left` is the budget after
 * this instruction. */
OUT_OF_LINE __attribute__((cold)) uint32_t stop_at_fault(Machine *machine, uint32_t pc, uint32_t address,
                                                         int64_t left)
{
    fault(machine, address, machine->decoded[slot_of(machine, pc)].operation == OP_STORE);
    machine->budget = left;
    return pc;
}

/* Declares `bytes`, the host's place of an access. It tries the window that the instruction used last in the
 * interpreter, whose numbers are constants. */
#define REACH(width, write, window_address, window_size, window_offset, on_fault)                            \
    uint64_t inside = (uint32_t)(address - (window_address));                                                \
    if (UNLIKELY(inside > (window_size) - (width))) {                                                        \
        uint32_t offset = reach(machine, address, width, write);                                             \
        if (offset == NOWHERE && (offset = reach_alias(machine, address, width, write)) == NOWHERE)          \
            on_fault inside = (uint64_t)offset - (window_offset);                                            \
    }                                                                                                        \
    uint8_t *bytes = memory + (window_offset) + inside

/* A NaN that was computed becomes the canonical one only when something reads its bits. A NaN that was loaded
 * keeps its bits. */
INLINE uint32_t visible_bits(float value, bool was_computed)
{
    if (UNLIKELY(value != value)) {
        __asm__("");
        value = was_computed ? as_float(CANONICAL_NAN) : value;
    }
    return as_bits(value);
}

/* Does the same for registers that have been written back. `computed` has a bit for each. */
OUT_OF_LINE void make_canonical(uint32_t *x, uint64_t computed)
{
    for (; computed; computed &= computed - 1)
        x[__builtin_ctzll(computed)] = canonical(as_float(x[__builtin_ctzll(computed)]));
}
