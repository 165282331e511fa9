/* RI5CY's rules for hardware loops. GVSoC runs a loop that breaks them, and the chip does not.
 *
 * A loop may be set by three instructions in any order, and code may set one that it then does not enter. So
 * a setting that breaks a rule is only a suspect until the core comes to the end of that loop. */
#include "checkers/checkers.h"

static bool is_call(const Instruction *it)
{
    return it->traits & TRAIT_JUMP && it->rd;
}

/* A call that is the last instruction but one returns onto the last. */
static bool returns_onto_end(const Machine *machine, Loop loop)
{
    uint32_t pc = loop.start;
    const Instruction *it = &machine->decoded[slot_of(machine, pc)];
    for (; pc + it->size < loop.end; it += it->size / 2)
        pc += it->size;
    return is_call(it);
}

static enum Rule broken_rule(const Machine *machine, Loop loop, uint32_t set_at)
{
    if (loop.start - machine->code_address >= machine->code_size ||
        loop.end - machine->code_address >= machine->code_size)
        return RULE_NONE; /* it is not all set yet */
    const Instruction *last = &machine->decoded[slot_of(machine, loop.end)];
    if (loop.end <= loop.start)
        return RULE_LOOP_TOO_SHORT;
    if (last->traits & TRAIT_JUMP || last->operation == OP_BRANCH)
        return RULE_LOOP_ENDS_IN_JUMP;
    bool may_follow_call =
        (last[-1].size == 2 && is_call(last - 1)) || (loop.end >= loop.start + 4 && is_call(last - 2));
    if (may_follow_call && returns_onto_end(machine, loop))
        return RULE_LOOP_ENDS_AFTER_CALL;
    bool cancels = loop.start <= set_at && set_at <= loop.end;
    return loop.count || cancels ? RULE_NONE : RULE_LOOP_COUNT_OF_ZERO;
}

void loops_step(Checkers *checkers, int core, uint32_t pc, const Instruction *it)
{
    Machine *machine = machine_of(checkers);
    const Loop *loops = machine->cores[core].loops;
    Suspect *suspects = checkers->suspects[core];
    for (int n = 0; n < 2; n++)
        if (suspects[n].rule && loops[n].end == pc) {
            Sighting *sighting =
                record(checkers, SAW_LOOP, &(Access){.core = core, .pc = suspects[n].set_at}, pc);
            if (sighting && sighting->count == 1)
                sighting->breach.rule = suspects[n].rule;
            suspects[n].rule = RULE_NONE;
        }
    if (it->traits & TRAIT_LOOP_SETTING) {
        uint32_t count = register_value(machine, it->rs1) + it->imm2;
        Loop loop = changed_loop(loops[it->loop], it->operation, pc, it->imm, count);
        suspects[it->loop] = (Suspect){broken_rule(machine, loop, pc), pc};
    }
}
