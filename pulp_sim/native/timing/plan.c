/* The rules of the pipeline. They are applied once to a run of instructions, and the plan that comes out says
 * what is left to do each time that the run is executed. */
#include <stdlib.h>

#include "timing/timing.h"

#define JUMP_PENALTY 1
#define MULH_PENALTY 4
#define MOST_STEPS_PER_INSTRUCTION 2

static void add_step(Plan *plan, enum StepKind kind, uint32_t operand)
{
    plan->steps[plan->step_count++] = (Step){kind, plan->delay, plan->last_slot, operand};
    plan->delay = 0;
}

static void count(Plan *plan, int counter)
{
    plan->counts[counter]++;
}

static void stall(Plan *plan, int counter, uint32_t cycles)
{
    plan->delay += cycles;
    plan->counts[counter] += cycles;
    Cost *cost = &plan->costs[plan->length];
    int next = cost->stalls[0] != 0;
    cost->stalls[next] = cycles;
    cost->causes[next] = counter;
}

/* GVSoC counts the wait for a product as one for a load. */
int late_operand_counter(const Instruction *it)
{
    return it->operation == OP_JUMP_REGISTER ? COUNT_JUMP_STALLS : COUNT_LOAD_STALLS;
}

static void add_operation(const Timing *timing, Plan *plan, const Instruction *it)
{
    plan->late_register = it->operation == OP_LOAD || it->operation == OP_MUL ? it->rd : 0;
    switch (it->operation) {
    case OP_LOAD:
    case OP_STORE:
        count(plan, it->operation == OP_LOAD ? COUNT_LOADS : COUNT_STORES);
        return add_step(plan, STEP_ACCESS, plan->length);
    case OP_MULH:
        return stall(plan, COUNT_MULTIPLY_STALLS, MULH_PENALTY);
    case OP_DIV:
    case OP_DIVU:
        return add_step(plan, STEP_DIVIDE, plan->length);
    case OP_BRANCH:
        return count(plan, COUNT_BRANCHES);
    case OP_JUMP:
    case OP_JUMP_REGISTER:
        count(plan, COUNT_JUMPS);
        return stall(plan, COUNT_BRANCH_STALLS, JUMP_PENALTY);
    case OP_FLOAT:
    case OP_FLOAT_MIN_MAX:
        return add_step(plan, STEP_FPU, 0);
    case OP_FLOAT_DIV:
        add_step(plan, STEP_FLOAT_DIVIDE, 0);
        return stall(plan, COUNT_DIVIDE_STALLS, timing->chip.fdiv_latency - 1);
    }
}

/* The first instruction's fetch, and its wait for an operand, depend on what ran before, and are left out. */
Plan *plan_for(const Timing *timing, uint32_t pc, uint32_t length)
{
    const Machine *machine = timing->observer.machine;
    Plan *plan =
        calloc(1, sizeof(Plan) + length * (MOST_STEPS_PER_INSTRUCTION * sizeof(Step) + sizeof(Cost)));
    if (!plan)
        abort();
    plan->costs = (Cost *)(plan->steps + length * MOST_STEPS_PER_INSTRUCTION);
    for (; plan->length < length; plan->length++) {
        const Instruction *it = &machine->decoded[plan->last_slot = slot_of(machine, pc)];
        uint32_t line = (pc + it->size - 1) >> timing->line_shift;
        plan->costs[plan->length].slot = plan->last_slot;
        if (plan->length && line != (pc - 1) >> timing->line_shift)
            add_step(plan, STEP_FETCH, line);
        if (reads_register(it, plan->late_register))
            stall(plan, late_operand_counter(it), 1);
        add_operation(timing, plan, it);
        plan->delay++;
        count(plan, COUNT_INSTRUCTIONS);
        if (it->size == 2)
            count(plan, COUNT_COMPRESSED);
        plan->next_pc = pc += it->size;
        plan->ends_in_branch = it->operation == OP_BRANCH;
    }
    return plan;
}
