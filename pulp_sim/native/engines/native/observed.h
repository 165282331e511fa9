/* For translated code that may stop at any instruction. It keeps the guest's registers in memory,
 * where they can be read at any time. sim/machine/translation/observed.py writes that code, and defines
 * CHECKERS and TIMING as the positions of those observers, or as -1. */
#pragma once

#include "checkers/shortcut.h"
#include "engines/native/access.h"
#include "engines/native/pulp_effects.h"
#include "timing/steps.h"

#define OBSERVER(position) machine->observers[(position) < 0 ? 0 : (position)]

/* Returns whether they have stopped the core. */
INLINE bool tell_checkers(Machine *machine, uint32_t pc, uint32_t address)
{
    if (CHECKERS >= 0)
        OBSERVER(CHECKERS)->step(OBSERVER(CHECKERS), pc, &machine->decoded[slot_of(machine, pc)], address);
    return UNLIKELY(machine->stop != STOP_QUANTUM);
}

/* Counts a block from `pc` up to the instruction at core->pc, and returns where the interpreter goes on. */
OUT_OF_LINE __attribute__((cold)) uint32_t leave_block(Machine *machine, uint32_t pc, const uint32_t *details)
{
    Core *core = &machine->cores[machine->core];
    uint32_t start = pc, count = 0;
    for (; pc <= core->pc; pc += machine->decoded[slot_of(machine, pc)].size, count++)
        count_instruction(machine, pc);
    if (TIMING >= 0)
        OBSERVER(TIMING)->steps(OBSERVER(TIMING), start, count, details);
    loops_back(core, machine->previous_pc, &pc);
    if (machine->stop == STOP_READ || machine->stop == STOP_WRITE)
        defer_access(core, &machine->decoded[slot_of(machine, machine->previous_pc)], pc);
    return machine->stop == STOP_QUANTUM ? pc : machine->previous_pc;
}

OUT_OF_LINE bool pass_load(Checkers *checkers, uint32_t slot, uint32_t offset)
{
    return pass_word(checkers, slot, offset, false, 0);
}

OUT_OF_LINE bool pass_store(Checkers *checkers, uint32_t slot, uint32_t offset, uint32_t value)
{
    return pass_word(checkers, slot, offset, true, value);
}

#define DECLARE_CHECKERS                                                                                     \
    Checkers *const checkers = CHECKERS < 0 ? NULL : (Checkers *)OBSERVER(CHECKERS);                         \
    const uint32_t *const settled = CHECKERS < 0 ? 0 : checkers->settled;                                    \
    const uint32_t turn = CHECKERS < 0 ? 0 : checkers->turn;                                                 \
    const Extent *const bounds = machine->tags.bounds;                                                       \
    uint8_t *const tags_of_memory = machine->tags.memory;                                                    \
    Tag *const t = core->tags

/* Declares `bytes`, the host's place of an access, and `is_plain`: it is aligned, it is `inside` its object
 * and in the given window, and it is settled or `passes`. Rotating moves any misalignment to the top bits. */
#define REACH(width, write, window_address, window_size, window_offset, inside, passes)                      \
    uint64_t index = __builtin_rotateright32(address - (window_address), (width) / 2);                       \
    uint64_t offset = (window_offset) + index * (width);                                                     \
    bool is_plain =                                                                                          \
        LIKELY(inside) && LIKELY(index < (window_size) / (width)) &&                                         \
        (CHECKERS < 0 || LIKELY(is_settled(settled, turn, offset, width, write)) || LIKELY(passes));         \
    uint8_t *bytes = memory + offset

/* The same as `canonical`. It adds to the latency, but it needs no basic blocks, so it compiles sooner. */
INLINE uint32_t canonical_without_branch(float value)
{
    return value != value ? CANONICAL_NAN : as_bits(value);
}

INLINE void follow_plan_out_of_line(Pipeline *pipe, uint32_t pc, uint32_t count, const uint32_t *details)
{
    pipe->core->queued = pipe->at;
    pipe->timing->observer.steps(&pipe->timing->observer, pc, count, details);
    pipe->at = pipe->core->queued;
    pipe->last = pipe->core->last;
}
