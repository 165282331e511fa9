/* Watches the stack pointer itself, so that a frame which jumps over the red zone is seen too. */
#include "checkers/checkers.h"

static void tag_stack_pointer(Machine *machine, const Stack *stack, int core)
{
    machine->cores[core].tags[REG_SP] = stack->is_left ? 0 : stack->tag;
}

void stack_set(Checkers *checkers, int core, const Block *block, uint32_t advised)
{
    Machine *machine = machine_of(checkers);
    Stack *stack = &checkers->stacks[core];
    stack->low = block->address;
    stack->high = block->address + block->size;
    stack->floor = stack->low - (block->before ? STACK_SLACK : 0);
    stack->advised = advised ? stack->high - advised : 0;
    const Level *level = level_of(machine, block->address, block->size);
    if (machine->is_sdk && !block->before && level) { /* the core moves there by itself */
        stack->floor = stack->low - level->base > STACK_SLACK ? stack->low - STACK_SLACK : level->base;
        stack->is_left = machine->cores[core].registers[REG_SP] != stack->high;
        stack->sp = stack->high;
        for (uint32_t at = offset_in(level, stack->low); at < offset_in(level, stack->high); at++)
            checkers->shadow[at] |= UNDEFINED;
    }
    /* An overflow is this checker's to report, so the tag reaches as far as the core may go. */
    tags_forget(machine, stack->tag);
    stack->tag = tags_new(machine, block, stack->low - stack->floor);
    tag_stack_pointer(machine, stack, core);
}

void stack_start(Checkers *checkers, int core)
{
    Stack *stack = &checkers->stacks[core];
    stack->sp = machine_of(checkers)->cores[core].registers[REG_SP];
    stack->is_left = !stack->sp;
    uint32_t used = stack->is_left ? 0 : stack->high - stack->sp;
    if (!(checkers->started >> core & 1) || used > stack->peak)
        stack->peak = used;
    checkers->started |= 1u << core;
    tag_stack_pointer(machine_of(checkers), stack, core);
}

/* What a function left behind means nothing to the next one. */
static void forget_frames(Checkers *checkers, uint32_t from, uint32_t to)
{
    uint32_t offset = offset_of(machine_of(checkers), from, to - from);
    if (offset == NOWHERE)
        return;
    uint8_t *shadow = checkers->shadow + offset;
    unsettle(checkers, offset, to - from);
    for (uint32_t n = 0; n < to - from; n++)
        shadow[n] = (shadow[n] & ~(COPIED | LOCK)) | UNDEFINED;
}

/* The SDK's runtime gives a core another stack in several steps, with other values in sp between them. */
static bool is_between_stacks(const Machine *machine, Stack *stack, uint32_t sp)
{
    const Instruction *it = &machine->decoded[slot_of(machine, machine->previous_pc)];
    bool is_outside = sp < stack->low || sp > stack->high;
    if (it->operation == OP_LOAD ? sp == stack->low || is_outside : is_outside && it->rs1 != REG_SP)
        stack->is_left = true;
    if (stack->is_left)
        stack->sp = sp;
    return stack->is_left &= sp != stack->high;
}

void stack_check(Checkers *checkers, int core)
{
    Machine *machine = machine_of(checkers);
    Stack *stack = &checkers->stacks[core];
    uint32_t sp = register_value(machine, REG_SP);
    bool is_between = machine->is_sdk && machine->previous_pc && is_between_stacks(machine, stack, sp);
    tag_stack_pointer(machine, stack, core);
    if (is_between)
        return;
    uint32_t before = stack->sp;
    if (stack->floor <= before && before < sp && sp <= stack->high)
        forget_frames(checkers, before, sp);
    /* The SDK's C library is not ours, so the frames of ours say nothing about the board. */
    bool counts = machine->is_sdk || is_users(machine, machine->previous_pc);
    bool lost = sp < stack->floor;
    if (sp < before && (counts || lost) && sp < stack->high && stack->high - sp > stack->peak)
        stack->peak = stack->high - sp;
    Access access = {.core = core, .pc = machine->previous_pc, .address = sp};
    if (lost || (counts && sp < stack->low && before >= stack->low)) {
        if (before >= stack->low || !counts)
            record_pair(checkers, SAW_STACK, &access, sp, &(Access){.pc = calls_innermost(checkers, core)});
        if (lost)
            machine->stop = STOP_OBSERVER;
    } else if (counts && sp < stack->advised && before >= stack->advised) {
        record(checkers, SAW_LARGE_STACK, &access, sp);
    }
    stack->sp = sp;
}
