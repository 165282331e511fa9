/* Follows the plans from plan.c for code that is not translated, and adds up the fixed costs of all code. */
#include "timing/steps.h"

void pipeline_settle(Timing *timing)
{
    uint64_t *counters = timing->cores[timing->unsettled_core].counters;
    for (Tally *tally = timing->unsettled; tally; tally = tally->next) {
        const Plan *plan = tally->plan;
        uint64_t runs = tally->runs;
        for (int counter = 0; counter < COUNTERS; counter++)
            counters[counter] += runs * plan->counts[counter];
        for (const Cost *cost = plan->costs; cost != plan->costs + plan->length; cost++) {
            timing->executions[cost->slot] += runs;
            for (int n = 0; n < 2 && cost->stalls[n]; n++)
                timing->stalls[timing->stall_rows[cost->causes[n]] + cost->slot] += runs * cost->stalls[n];
        }
        tally->length = tally->runs = 0;
    }
    timing->unsettled = NULL;
}

void pipeline_open_tally(Timing *timing, uint32_t slot, uint32_t length)
{
    const Machine *machine = timing->observer.machine;
    Tally *tally = tally_of(timing->tallies, slot, length);
    if (tally->length)
        pipeline_settle(timing);
    if (!tally->plan || tally->plan->length != length) {
        plan_free(tally->plan);
        tally->plan = plan_for(machine->decoded, slot, length, timing->chip.cache_line);
    }
    tally->length = length;
    tally->next = timing->unsettled;
    timing->unsettled = tally;
    timing->unsettled_core = machine->core;
}

INLINE void follow_plan(Pipeline *pipe, uint32_t slot, uint32_t count, const uint32_t *details)
{
    const Plan *plan = count_run(pipe, slot, count)->plan;
    for (const Step *step = plan->steps, *end = step + plan->step_count; step != end; step++) {
        pipe->at += step->delay;
        if (step->kind == STEP_FPU)
            step_fpu(pipe, step->slot);
        else if (step->kind == STEP_ACCESS)
            pipe->at = any_access(pipe->timing, pipe->core, pipe->at, step->slot, details[step->operand]);
        else if (step->kind == STEP_FETCH)
            step_fetch(pipe, step->slot, step->operand);
        else if (step->kind == STEP_FLOAT_DIVIDE)
            step_float_divide(pipe, step->slot);
        else
            step_divide(pipe, step->slot, details[step->operand]);
    }
    pipe->at += plan->delay;
    pipe->last = plan->last;
}

/* For a block, or the start of one, that translated code has already entered. */
void pipeline_steps(Observer *observer, uint32_t pc, uint32_t count, const uint32_t *details)
{
    Timing *timing = (Timing *)observer;
    Pipeline pipe;
    open_pipeline(&pipe, timing, timing->line_shift);
    follow_plan(&pipe, slot_of(observer->machine, pc), count, details);
    close_pipeline(&pipe);
}

void pipeline_step(Observer *observer, uint32_t pc, const Instruction *it, uint32_t detail)
{
    Timing *timing = (Timing *)observer;
    uint32_t slot = slot_of(observer->machine, pc);
    Pipeline pipe;
    open_pipeline(&pipe, timing, timing->line_shift);
    enter_run(&pipe, slot, it->size, it->operation, it->rs1, it->rs2, it->rs3);
    follow_plan(&pipe, slot, 1, &detail);
    close_pipeline(&pipe);
}
