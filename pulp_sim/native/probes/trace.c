/* Lists the instructions that run in code marked TRAIT_TRACED. Python empties the list after each turn. */
#include "probes/api.h"

static void step(Observer *observer, uint32_t pc, const Instruction *instruction, uint32_t address)
{
    (void)instruction, (void)address;
    Tracer *tracer = (Tracer *)observer;
    tracer->pcs[tracer->count++] = pc;
}

void tracer_open(Tracer *tracer)
{
    tracer->observer = (Observer){.step = step, .interest = TRAIT_TRACED};
}
