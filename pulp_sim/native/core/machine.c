/* Starts cores, runs a turn on whichever engine Python has chosen, and hands events to the observers. */
#include "core/machine.h"

#define CONTROLLER_HART_ID (31 << 5)

static void find_traits(Machine *machine)
{
    for (Instruction *it = machine->decoded; it != machine->decoded + machine->code_size / 2; it++) {
        it->traits |= TRAIT_ANY | (it->width ? TRAIT_ACCESS : 0);
        if (it->operation == OP_JUMP || it->operation == OP_JUMP_REGISTER)
            it->traits |= TRAIT_JUMP;
        if (it->operation == OP_ILLEGAL)
            it->traits |= TRAIT_ILLEGAL;
        if (it->rd == REG_SP || (it->post_increment && it->rs1 == REG_SP))
            it[it->size / 2].traits |= TRAIT_NEW_SP;
        if (it->operation >= OP_LOOP_START)
            it->traits |= TRAIT_LOOP_SETTING;
        bool sets_end = it->operation == OP_LOOP_END || it->operation == OP_LOOP_SETUP;
        if (sets_end && it - machine->decoded + it->imm / 2 < machine->code_size / 2)
            it[it->imm / 2].traits |= TRAIT_LOOP_END;
        machine->keep_float_flags |= it->operation == OP_FLOAT_CSR;
    }
}

bool machine_open(Machine *machine)
{
    find_traits(machine);
    polls_find(machine);
    return memory_open(machine);
}

void machine_add_observer(Machine *machine, Observer *observer)
{
    observer->machine = machine;
    machine->observers[machine->observer_count++] = observer;
    machine->subscribed |= observer->subscribed;
}

void machine_announce(Machine *machine, const Event *event)
{
    for (int n = 0; n < machine->observer_count; n++)
        if (machine->observers[n]->subscribed >> event->what & 1)
            machine->observers[n]->notify(machine->observers[n], event);
}

void breach(Machine *machine, int core, Breach breach, const Block *block)
{
    breach.place = place_of(machine, core);
    announce(machine, &(Event){ON_BREACH, core, .block = block, .breach = &breach});
}

/* `cores` has a bit for each core to start. */
void machine_start(Machine *machine, uint32_t cores, const Start *start)
{
    for (; cores; cores &= cores - 1) {
        int number = __builtin_ctz(cores);
        Core *core = &machine->cores[number];
        *core =
            (Core){.pc = start->pc & ~1u, .stack_top = core->stack_top, .instructions = core->instructions};
        core->hart_id = number == CONTROLLER ? CONTROLLER_HART_ID : number;
        core->registers[REG_RA] = machine->return_address;
        core->registers[REG_SP] = core->stack_top - start->reserved;
        core->registers[REG_TP] = number == CONTROLLER ? 0 : number; /* Unicorn's mhartid cannot be set */
        core->registers[REG_A0] = start->a0;
        core->tags[REG_A0] = start->a0_tag;
        announce(machine, &(Event){ON_START, number, .other = start->parent});
    }
}

static void choose_alias(Machine *machine, int core)
{
    Window alias = machine->reachable[false][0] = machine->windows[NULL_WINDOW] =
        machine->aliases[core == CONTROLLER];
    machine->reachable[true][0] =
        (Window){SDK_NULL_SIZE, alias.size - SDK_NULL_SIZE, alias.offset + SDK_NULL_SIZE, 0};
}

void machine_run_turn(Machine *machine, int number, int64_t budget)
{
    Core *core = &machine->cores[number];
    core->pc = core->after_service ? core->after_service : core->pc;
    core->after_service = 0;
    machine->core = number;
    machine->stop = STOP_QUANTUM;
    if (machine->is_sdk)
        choose_alias(machine, number);
    for (int n = 0; n < machine->observer_count; n++)
        if (machine->observers[n]->resume)
            machine->observers[n]->resume(machine->observers[n]);
    gather_interests(machine);
    machine->budget = budget;
    machine->run_turn(machine, core);
    core->instructions += budget - machine->budget;
    machine->until_review -= budget - machine->budget;
    machine->float_flags |= core->fcsr;
}
