/* The first tier of the native engine. It runs anything at once, counts how often each instruction runs, and
 * hands over to translated code wherever there is some. isa/interpreter_cases.py writes its cases. */
#include <stddef.h>

#include "engines/native/access.h"
#include "engines/native/effects.h"

INLINE Fpu fpu_for(const Machine *machine, Core *core, const Instruction *it)
{
    return (Fpu){machine->keep_float_flags ? &core->fcsr : NULL,
                 it->rounding == DYNAMIC ? core->fcsr >> ROUNDING_SHIFT : it->rounding};
}

/* Translated code always rounds dynamic operations to nearest, and shows no observer every instruction. */
INLINE bool may_enter_region(const Machine *machine, const Core *core)
{
    return !(machine->stepwise_interest & TRAIT_ANY) && core->fcsr >> ROUNDING_SHIFT == NEAREST;
}

#define BRANCH() next = pc + it->imm
#define JUMP(target) (next = (target), x[it->rd] = pc + it->size)
#define ECALL() return call_service(machine, core), pc
#define ACCESS(...)                                                                                          \
    if (!run_access(machine, x, it, __VA_ARGS__))                                                            \
    return pc
#define REQUIRE_ROUNDING()                                                                                   \
    if (UNLIKELY(fpu_for(machine, core, it).rounding > NEAREST_AWAY))                                        \
    return machine->stop = STOP_ILLEGAL, pc

/* Returns the address at which the core stopped. */
static uint32_t interpret(Machine *machine, Core *core, uint32_t pc)
{
    uint32_t *const x = core->registers;
    const uint32_t code_address = machine->code_address, code_size = machine->code_size;
    Instruction *const decoded = machine->decoded;
    for (;;) {
        if (UNLIKELY(pc - code_address >= code_size))
            return machine->stop = STOP_FETCH, pc;
        if (UNLIKELY(machine->budget <= 0))
            return pc;
        Instruction *it = &decoded[(pc - code_address) / 2];
        if (UNLIKELY(it->traits & (machine->interest | TRAIT_ILLEGAL | TRAIT_TRANSLATED))) {
            if (it->traits & TRAIT_TRANSLATED && may_enter_region(machine, core)) {
                int64_t budget = machine->budget;
                pc = machine->regions[it - decoded](machine, core, pc);
                machine->until_review += budget - machine->budget;
                if (machine->stop != STOP_QUANTUM)
                    return pc;
                if (machine->budget != budget) /* otherwise too little of the turn is left for it */
                    continue;
            }
            if (it->traits & TRAIT_ILLEGAL)
                return machine->stop = STOP_ILLEGAL, pc;
            tell_observers(machine, pc, it);
            if (machine->stop == STOP_OBSERVER)
                return count_instruction(machine, pc), pc;
        }
        count_instruction(machine, pc);
        it->heat++;
        uint32_t next = pc + it->size;
        switch (it->row) {
#include "interpreter_cases.inc"
        default:
            __builtin_unreachable();
        }
        x[0] = 0;
        pc = next;
    }
}

void interpreter_run_turn(Machine *machine, Core *core)
{
    core->pc = interpret(machine, core, core->pc);
}
