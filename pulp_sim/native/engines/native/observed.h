/* For translated code that the checkers or the timing model watch. It keeps the guest's registers in memory,
 * where they can be read at any time. sim/translation/observed.py writes that code, and defines CHECKERS and
 * TIMING as the positions of those observers, or as -1. */
#pragma once

#include "checkers/settled.h"
#include "engines/native/access.h"
#include "engines/native/effects.h"

#define OBSERVER(position) machine->observers[(position) < 0 ? 0 : (position)]

INLINE void tell_timing(Machine *machine, uint32_t pc, uint32_t count, const uint32_t *details)
{
    if (TIMING >= 0)
        OBSERVER(TIMING)->steps(OBSERVER(TIMING), pc, count, details);
}

/* Returns whether they have stopped the core. */
INLINE bool tell_checkers(Machine *machine, uint32_t pc, uint32_t address)
{
    if (CHECKERS >= 0)
        OBSERVER(CHECKERS)->step(OBSERVER(CHECKERS), pc, &machine->decoded[slot_of(machine, pc)], address);
    return UNLIKELY(machine->stop != STOP_QUANTUM);
}

/* Does for a whole block what count_instruction does for one instruction. */
INLINE void count_block(Machine *machine, uint32_t count, uint32_t last_pc, uint64_t path)
{
    machine->budget -= count;
    machine->previous_pc = last_pc;
    machine->path += path;
}

/* Counts the first instructions of a block, and returns the address from which the interpreter goes on. */
OUT_OF_LINE __attribute__((cold)) uint32_t leave_block(Machine *machine, uint32_t pc, uint32_t count,
                                                       const uint32_t *details)
{
    tell_timing(machine, pc, count, details);
    for (; count--; pc += machine->decoded[slot_of(machine, pc)].size)
        count_instruction(machine, pc);
    return machine->stop == STOP_QUANTUM ? pc : machine->previous_pc;
}

/* These run an access that the code in line cannot. They return whether to leave the block, because the core
 * has stopped or the checkers now need to see every instruction. */
INLINE bool run_checked(Machine *machine, uint32_t *x, uint32_t pc, uint32_t address,
                        int plain_word_operation)
{
    Instruction *it = &machine->decoded[slot_of(machine, pc)];
    return tell_checkers(machine, pc, address) ||
           !(plain_word_operation
                 ? run_access(machine, x, it, plain_word_operation == OP_STORE, 4, false, false)
                 : run_access(machine, x, it, it->operation == OP_STORE, it->width, it->sign_extends,
                              it->post_increment)) ||
           machine->stepwise_interest & TRAIT_ANY;
}

OUT_OF_LINE bool access_slowly(Machine *machine, uint32_t *x, uint32_t pc, uint32_t address)
{
    return run_checked(machine, x, pc, address, 0);
}

OUT_OF_LINE bool load_word_slowly(Machine *machine, uint32_t *x, uint32_t pc, uint32_t address)
{
    return run_checked(machine, x, pc, address, OP_LOAD);
}

OUT_OF_LINE bool store_word_slowly(Machine *machine, uint32_t *x, uint32_t pc, uint32_t address)
{
    return run_checked(machine, x, pc, address, OP_STORE);
}

/* Declares `bytes`, the host's place of an access, and `is_plain`: it is aligned, it lies in the given
 * window, and the checkers have nothing to learn from it. Rotating moves any misalignment to the top bits. */
#define REACH(width, write, window_address, window_size, window_offset)                                      \
    uint64_t index = __builtin_rotateright32(address - (window_address), (width) / 2);                       \
    bool is_plain = LIKELY(index < (window_size) / (width)) &&                                               \
                    LIKELY(CHECKERS < 0 ||                                                                   \
                           is_settled(settled + (window_offset) / 4, turn, index * (width), width, write));  \
    uint8_t *bytes = memory + (window_offset) + index * (width)
