/* What every engine does around an instruction, so that none can be told from another. */
#pragma once

#include "core/tags.h"

INLINE uint32_t address_of(Machine *machine, const Instruction *it)
{
    uint32_t base = register_value(machine, it->rs1);
    return it->post_increment ? base : base + it->imm + (it->rs3 ? register_value(machine, it->rs3) : 0);
}

INLINE void tell_observers(Machine *machine, uint32_t pc, const Instruction *it)
{
    bool divides = it->operation == OP_DIV || it->operation == OP_DIVU;
    uint32_t detail = it->width ? address_of(machine, it) : divides ? register_value(machine, it->rs2) : 0;
    for (int n = 0; n < machine->observer_count; n++) {
        Observer *observer = machine->observers[n];
        if (observer->interest & it->traits)
            observer->step(observer, pc, it, detail);
    }
}

/* `sum` is that of the addresses of the user's instructions, in a run that ends at `last_pc`. */
INLINE void extend_path_by(Machine *machine, uint32_t last_pc, uint64_t sum)
{
    machine->previous_pc = last_pc;
    machine->path += sum;
}

/* What an instruction adds to the machine's `path`. */
INLINE uint32_t path_step(const Instruction *it, uint32_t pc)
{
    return it->traits & TRAIT_RUNTIME ? 0 : pc;
}

/* An instruction counts once the observers have seen it, even if it then faults. */
INLINE void count_instruction(Machine *machine, uint32_t pc)
{
    machine->budget--;
    machine->ran[slot_of(machine, pc)] = true;
    extend_path_by(machine, pc, path_step(&machine->decoded[slot_of(machine, pc)], pc));
}

INLINE bool goes_round(Loop *loop, uint32_t pc, uint32_t *start)
{
    if (loop->end == pc && LIKELY(loop->count) && LIKELY(--loop->count))
        return *start = loop->start, true;
    return false;
}

/* Counts a pass through the hardware loops that end at `pc`. Returns whether one of them goes round again,
 * and then sets `*start`. Loop 0 comes first. */
INLINE bool loops_back(Core *core, uint32_t pc, uint32_t *start)
{
    return goes_round(&core->loops[0], pc, start) || goes_round(&core->loops[1], pc, start);
}

INLINE void call_service(Machine *machine, Core *core, uint32_t next)
{
    __builtin_memcpy(core->argument_tags, core->tags + REG_A0, sizeof core->argument_tags);
    core->tags[REG_A0] = 0;
    core->after_service = next;
    machine->stop = core->registers[REG_A7] & INT32_MAX;
}

/* Python may complete an access that has faulted for a device, and the core then goes on after it. */
INLINE void defer_access(Core *core, Instruction *it, uint32_t next)
{
    core->after_service = next;
    core->fault_register = it->rd;
    it->heat = 0; /* translating it would gain nothing */
}

OUT_OF_LINE void add_entry(Machine *machine, uint32_t pc, Region region, bool in_haste)
{
    machine->regions[slot_of(machine, pc)] = region;
    Instruction *it = &machine->decoded[slot_of(machine, pc)];
    it->traits = (it->traits & ~TRAIT_HASTY) | TRAIT_TRANSLATED | (in_haste ? TRAIT_HASTY : 0);
}
