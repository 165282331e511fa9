/* Counts the cycles that instructions take on their own core, by following a plan from plan.c. Any cost that
 * depends on the other cores is queued as a request, for replay.c to resolve. */
#include <stdlib.h>

#include "timing/timing.h"

#define TAKEN_BRANCH_PENALTY 2
#define DIVIDE_BASE 3

/* The part of a core's state that changes with nearly every step, held in the host's registers. */
typedef struct {
    Timing *timing;
    TimedCore *core;
    Request *end; /* of its queue */
    uint32_t delay;
} Pipeline;

INLINE void stall(Pipeline *pipe, uint32_t slot, int counter, uint32_t cycles)
{
    pipe->delay += cycles;
    pipe->core->counters[counter] += cycles;
    pipe->timing->stalls[pipe->timing->stall_rows[counter] + slot] += cycles;
}

INLINE void request(Pipeline *pipe, uint32_t slot, uint32_t resource)
{
    *pipe->end++ = (Request){pipe->delay, slot, resource};
    pipe->delay = 0;
}

/* The core buffers one line of code, so it accesses the cache only when it moves to another line. */
INLINE void fetch(Pipeline *pipe, uint32_t slot, uint32_t line)
{
    uint32_t entry;
    pipe->core->line = line;
    if (!cache_fetch(&pipe->core->cache, pipe->timing->chip.cache_ways, line, &entry))
        request(pipe, slot, line);
}

static uint32_t divide_cycles(const Instruction *it, uint32_t divisor)
{
    if (it->operation == OP_DIV && (int32_t)divisor < 0)
        return DIVIDE_BASE - 1 + __builtin_clz(-divisor);
    return divisor ? DIVIDE_BASE + __builtin_clz(divisor) : 1;
}

INLINE void access(Pipeline *pipe, const Machine *machine, uint32_t slot, uint32_t address)
{
    const Instruction *it = &machine->decoded[slot];
    bool in_l2 = address >= machine->code_address;
    if (UNLIKELY(address % 4 && address % 4 + it->width > 4))
        stall(pipe, slot, COUNT_LOAD_STALLS, 1);
    if (LIKELY(!in_l2 && machine->core != CONTROLLER)) {
        request(pipe, slot, address / 4 & (pipe->timing->chip.l1_banks - 1));
    } else if (in_l2 != (machine->core == CONTROLLER)) { /* the slow memory is L2, or L1 for the controller */
        bool store = it->operation == OP_STORE;
        pipe->core->counters[COUNT_L2_LOADS + store]++;
        stall(pipe, slot, COUNT_L2_LOAD_STALLS + store, pipe->timing->chip.l2_latency - 1);
    }
}

/* The costs of a run of instructions that depend on the instruction before it. */
INLINE void enter(Pipeline *pipe, uint32_t pc, uint32_t slot, const Instruction *first)
{
    TimedCore *core = pipe->core;
    if (core->branched && pc != core->next_pc) {
        core->counters[COUNT_TAKEN]++;
        stall(pipe, core->last_slot, COUNT_BRANCH_STALLS, TAKEN_BRANCH_PENALTY);
    }
    if (pc >> pipe->timing->line_shift != core->line)
        fetch(pipe, slot, pc >> pipe->timing->line_shift);
    if ((pc + first->size - 1) >> pipe->timing->line_shift != core->line)
        fetch(pipe, slot, core->line + 1);
    if (reads_register(first, core->late_register))
        stall(pipe, slot, late_operand_counter(first), 1);
}

/* The fixed costs of a plan are added up once for each turn, not each time that it is followed. */
void pipeline_settle(Timing *timing)
{
    uint64_t *counters = timing->cores[timing->unsettled_core].counters;
    for (Plan *plan = timing->unsettled; plan; plan->runs = 0, plan = plan->next_unsettled) {
        for (int counter = 0; counter < COUNTERS; counter++)
            counters[counter] += plan->runs * plan->counts[counter];
        for (const Cost *cost = plan->costs; cost != plan->costs + plan->length; cost++) {
            timing->executions[cost->slot] += plan->runs;
            for (int n = 0; n < 2 && cost->stalls[n]; n++)
                timing->stalls[timing->stall_rows[cost->causes[n]] + cost->slot] +=
                    plan->runs * cost->stalls[n];
        }
    }
    timing->unsettled = NULL;
}

OUT_OF_LINE void replan(Timing *timing, Plan **plan, uint32_t pc, uint32_t count)
{
    if (*plan)
        pipeline_settle(timing);
    free(*plan);
    *plan = plan_for(timing, pc, count);
}

/* Only the last of the instructions may be a branch or a jump. */
void pipeline_steps(Observer *observer, uint32_t pc, uint32_t count, const uint32_t *details)
{
    Timing *timing = (Timing *)observer;
    const Machine *machine = observer->machine;
    TimedCore *core = &timing->cores[machine->core];
    uint32_t slot = slot_of(machine, pc);
    Plan **kept = &timing->plans[2 * slot + (count > 1)];
    if (UNLIKELY(!*kept || (*kept)->length != count))
        replan(timing, kept, pc, count);
    Plan *plan = *kept;
    if (UNLIKELY(!plan->runs++)) {
        plan->next_unsettled = timing->unsettled;
        timing->unsettled = plan;
        timing->unsettled_core = machine->core;
    }
    Pipeline pipe = {timing, core, core->queue + core->queued, core->delay};
    enter(&pipe, pc, slot, &machine->decoded[slot]);
    const uint32_t fpu = core->fpu;
    for (const Step *step = plan->steps, *end = step + plan->step_count; step != end; step++) {
        pipe.delay += step->delay;
        if (step->kind == STEP_FPU)
            request(&pipe, step->slot, fpu);
        else if (step->kind == STEP_ACCESS)
            access(&pipe, machine, step->slot, details[step->operand]);
        else if (LIKELY(step->kind == STEP_FETCH))
            fetch(&pipe, step->slot, step->operand);
        else if (step->kind == STEP_FLOAT_DIVIDE)
            request(&pipe, step->slot, DIVIDER);
        else
            stall(&pipe, step->slot, COUNT_DIVIDE_STALLS,
                  divide_cycles(&machine->decoded[step->slot], details[step->operand]) - 1);
    }
    core->queued = pipe.end - core->queue;
    core->delay = pipe.delay + plan->delay;
    core->next_pc = plan->next_pc;
    core->last_slot = plan->last_slot;
    core->branched = plan->ends_in_branch;
    core->late_register = plan->late_register;
}

void pipeline_step(Observer *observer, uint32_t pc, const Instruction *it, uint32_t detail)
{
    (void)it;
    pipeline_steps(observer, pc, 1, &detail);
}
