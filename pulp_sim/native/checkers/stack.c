/* Watches the stack pointer itself, so that a frame which jumps over the red zone is seen too. */
#include "checkers/checkers.h"

/* What a function left behind means nothing to the next one. */
static void forget_frames(Checkers *checkers, uint32_t from, uint32_t to)
{
    uint32_t offset = offset_of(machine_of(checkers), from, to - from);
    uint8_t *shadow = checkers->shadow + offset;
    unsettle(checkers, offset, to - from);
    for (uint32_t n = 0; n < to - from; n++)
        shadow[n] = (shadow[n] & ~COPIED) | UNDEFINED;
}

void stack_check(Checkers *checkers, int core)
{
    Machine *machine = machine_of(checkers);
    Stack *stack = &checkers->stacks[core];
    uint32_t before = stack->sp, sp = register_value(machine, REG_SP);
    if (stack->floor <= before && before < sp && sp <= stack->high)
        forget_frames(checkers, before, sp);
    /* The SDK's C library is not ours, so the frames of ours say nothing about the board. */
    bool by_user = machine->previous_pc >= machine->user_code;
    bool lost = sp < stack->floor;
    if (sp < before && (by_user || lost) && sp < stack->high && stack->high - sp > stack->peak)
        stack->peak = stack->high - sp;
    if (lost || (by_user && sp < stack->low && before >= stack->low)) {
        Access access = {.core = core, .pc = machine->previous_pc, .address = sp};
        if (before >= stack->low || !by_user)
            record(checkers, EVENT_STACK, &access, sp);
        if (lost)
            machine->stop = STOP_OBSERVER;
    }
    stack->sp = sp;
}
