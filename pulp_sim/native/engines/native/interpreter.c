/* The first tier of the native engine. It runs anything at once, counts how often each instruction runs, and
 * hands over to translated code wherever there is some. isa/interpreter_cases.py writes its cases. */
#include "engines/native/access.h"
#include "engines/native/pulp_effects.h"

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

#define STOP(reason)                                                                                         \
    {                                                                                                        \
        machine->stop = reason;                                                                              \
        break;                                                                                               \
    }
#define NEXT(size) /* a constant, so that the next instruction need not wait for a load */                   \
    x[0] = 0;                                                                                                \
    pc += size;                                                                                              \
    continue
#define BRANCH()                                                                                             \
    {                                                                                                        \
        pc += it->imm;                                                                                       \
        continue;                                                                                            \
    }
#define JUMP(target) (jump = (target), x[it->rd] = pc + it->size, pc = jump - it->size)
#define ECALL()                                                                                              \
    call_service(machine, core, goes_back ? loop_start : pc + 4);                                            \
    break
#define SYSTEM()                                                                                             \
    core->after_service = goes_back ? loop_start : pc + 4;                                                   \
    STOP(STOP_SYSTEM)
#define TAGS(flow) follow_tags(core->tags, it, flow, x[it->rs1], x[it->rs2]);
#define ACCESS(...)                                                                                          \
    if (!run_access(machine, x, it, __VA_ARGS__)) {                                                          \
        defer_access(core, it, goes_back ? loop_start : pc + it->size);                                      \
        break;                                                                                               \
    }
#define REQUIRE_ROUNDING()                                                                                   \
    if (UNLIKELY(fpu_for(machine, core, it).rounding > NEAREST_AWAY))                                        \
    STOP(STOP_ILLEGAL)

/* Translating hasty code again gains so many times less than translating what is interpreted. Its work counts
 * for that much, towards the heat of its entry and towards the next review. */
#define HASTE_DISCOUNT 8
#define ENGINE_TRAITS (TRAIT_ILLEGAL | TRAIT_TRANSLATED | TRAIT_LOOP_END | TRAIT_BREAKPOINT)

/* The loop keeps these two in the host's registers. */
INLINE void store_path(Machine *machine, uint32_t previous_pc, uint64_t path)
{
    if (machine->observer_count) {
        machine->previous_pc = previous_pc;
        machine->path = path;
    }
}

void interpreter_run_turn(Machine *machine, Core *core)
{
    uint32_t *const x = core->registers, pc = core->pc, jump;
    const uint32_t code_address = machine->code_address, code_size = machine->code_size;
    uint32_t attention = ENGINE_TRAITS | machine->interest, previous_pc = machine->previous_pc;
    uint64_t path = machine->path;
    Instruction *const decoded = machine->decoded;
    uint8_t *const ran = machine->ran;
    int64_t budget = machine->budget;
    uint32_t loop_start = 0;
    for (bool goes_back = false;;) {
        if (UNLIKELY(goes_back)) {
            __asm__(""); /* keeps this a branch, so that pc need not wait for it */
            pc = loop_start;
            goes_back = false;
        }
        if (UNLIKELY(pc - code_address >= code_size))
            STOP(STOP_FETCH)
        if (UNLIKELY(budget <= 0))
            break;
        Instruction *it = &decoded[(pc - code_address) / 2];
        if (UNLIKELY(it->traits & attention)) {
            store_path(machine, previous_pc, path);
            if (UNLIKELY(it->traits & TRAIT_BREAKPOINT) && (core->passes_breakpoint ^= true))
                STOP(STOP_BREAKPOINT)
            if (it->traits & TRAIT_TRANSLATED && may_enter_region(machine, core)) {
                machine->budget = budget;
                pc = machine->regions[it - decoded](machine, core, pc);
                int64_t count = budget - machine->budget;
                budget -= count;
                int64_t improvable = it->traits & TRAIT_HASTY ? count / HASTE_DISCOUNT : 0;
                it->heat += improvable;
                machine->until_review += count - improvable;
                previous_pc = machine->previous_pc;
                path = machine->path;
                attention = ENGINE_TRAITS | machine->interest;
                if (machine->stop != STOP_QUANTUM)
                    break;
                if (count) /* otherwise too little of the turn is left for it */
                    continue;
            }
            if (it->traits & TRAIT_ILLEGAL)
                STOP(STOP_ILLEGAL)
            if (it->traits & machine->interest) {
                tell_observers(machine, pc, it);
                attention = ENGINE_TRAITS | machine->interest;
            }
            if (machine->stop == STOP_OBSERVER) {
                path += path_step(it, previous_pc = pc);
                ran[(pc - code_address) / 2] = true;
                budget--;
                break;
            }
            goes_back = it->traits & TRAIT_LOOP_END && loops_back(core, pc, &loop_start);
        }
        path += path_step(it, previous_pc = pc);
        budget--;
        it->heat++;
        ran[(pc - code_address) / 2] = true;
        switch (it->row) {
#include "interpreter_cases.inc"
        default:
            __builtin_unreachable();
        }
        break; /* a case goes on to the next instruction unless the core stops */
    }
    store_path(machine, previous_pc, path);
    machine->budget = budget;
    core->pc = pc;
}
