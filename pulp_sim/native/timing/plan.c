/* The rules of the pipeline. They are applied once to a run of instructions, and the plan that comes out says
 * what is left to do each time that the run is executed. */
#include <stdlib.h>

#include "timing/timing.h"

#define JUMP_PENALTY 1
#define MULH_PENALTY 4
#define MOST_STEPS_PER_INSTRUCTION 2

static void add_step(Plan *plan, enum StepKind kind, uint32_t operand)
{
    plan->steps[plan->step_count++] = (Step){kind, plan->delay, plan->last.slot, operand};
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

static void add_operation(Plan *plan, const Instruction *it)
{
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
        return add_step(plan, STEP_FLOAT_DIVIDE, 0);
    }
}

/* The first instruction's fetch, and its wait for an operand, depend on what ran before, and are left out.
 * Only the last instruction may be a branch or a jump. */
Plan *plan_for(const Instruction *decoded, uint32_t slot, uint32_t length, uint32_t cache_line)
{
    int line_shift = __builtin_ctz(cache_line);
    Plan *plan =
        calloc(1, sizeof(Plan) + length * (MOST_STEPS_PER_INSTRUCTION * sizeof(Step) + sizeof(Cost)));
    if (!plan)
        abort();
    plan->steps = (Step *)(plan + 1);
    plan->costs = (Cost *)(plan->steps + length * MOST_STEPS_PER_INSTRUCTION);
    for (; plan->length < length; plan->length++, slot += plan->last.halfwords) {
        const Instruction *it = &decoded[slot];
        bool waits = is_late(plan->last, it->rs1, it->rs2, it->rs3);
        bool writes_late = it->operation == OP_LOAD || it->operation == OP_MUL;
        plan->last = (Last){slot, it->size / 2, it->operation == OP_BRANCH, writes_late ? it->rd : 0};
        plan->costs[plan->length].slot = slot;
        uint32_t line = line_of(slot + plan->last.halfwords - 1, line_shift);
        if (plan->length && line != line_of(slot - 1, line_shift))
            add_step(plan, STEP_FETCH, line);
        if (waits)
            stall(plan, late_operand_counter(it->operation), 1);
        add_operation(plan, it);
        plan->delay++;
        count(plan, COUNT_INSTRUCTIONS);
        if (it->size == 2)
            count(plan, COUNT_COMPRESSED);
    }
    return plan;
}

void plan_free(Plan *plan)
{
    free(plan);
}
