/* Starts cores and gives them their turns, on whichever engine Python has chosen. */
#include <fenv.h>

#include "engines/engine.h"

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

static void make_reachable(Window *table, Window window)
{
    for (uint32_t n = window.address >> REACH_SHIFT; n <= (window.address + window.size - 1) >> REACH_SHIFT;
         n++)
        table[n] = window;
}

void machine_open(Machine *machine)
{
    find_traits(machine);
    for (int n = 0; n < 3; n++) {
        Window window = machine->windows[n];
        uint32_t code = window.address == machine->code_address && !machine->is_sdk ? machine->code_size : 0;
        make_reachable(machine->reachable[false], window);
        if (n != NULL_WINDOW)
            make_reachable(machine->reachable[true], (Window){window.address + code, window.size - code,
                                                              window.offset + code, window.alias_bit});
    }
}

/* `cores` has a bit for each core to start. `reserved` bytes at the top of its stack hold arguments. */
void machine_start(Machine *machine, uint32_t cores, int parent, uint32_t pc, uint32_t a0, uint32_t reserved)
{
    for (; cores; cores &= cores - 1) {
        int number = __builtin_ctz(cores);
        Core *core = &machine->cores[number];
        *core = (Core){.pc = pc & ~1u, .stack_top = core->stack_top, .instructions = core->instructions};
        core->hart_id = number == CONTROLLER ? CONTROLLER_HART_ID : number;
        core->registers[REG_RA] = machine->return_address;
        core->registers[REG_SP] = core->stack_top - reserved;
        core->registers[REG_TP] = number == CONTROLLER ? 0 : number; /* Unicorn's mhartid cannot be set */
        core->registers[REG_A0] = a0;
        for (int n = 0; n < machine->observer_count; n++)
            if (machine->observers[n]->start)
                machine->observers[n]->start(machine->observers[n], number, parent);
    }
}

static void choose_alias(Machine *machine, int core)
{
    Window alias = machine->reachable[false][0] = machine->windows[NULL_WINDOW] =
        machine->aliases[core == CONTROLLER];
    machine->reachable[true][0] =
        (Window){SDK_NULL_SIZE, alias.size - SDK_NULL_SIZE, alias.offset + SDK_NULL_SIZE, 0};
}

static void run_turn(Machine *machine, int number)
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
    int64_t budget = machine->budget;
    machine->run_turn(machine, core);
    core->instructions += budget - machine->budget;
    machine->until_review -= budget - machine->budget;
    machine->float_flags |= core->fcsr;
}

/* Runs the first of `cores`. If that one only comes to wait for the others, as at a barrier, the next runs at
 * once, and so on while they wait for the same thing. Returns how many were passed over in this way. Python
 * then serves them together, which saves a crossing for each. */
int machine_run(Machine *machine, const char *cores, int count, int64_t quantum)
{
    fenv_t callers; /* a library built with fast-math may have made this process flush subnormals to zero */
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    machine->budget = quantum;
    int passed = 0;
    for (int first_wait = 0;; passed++) {
        run_turn(machine, cores[passed]);
        int wait = (unsigned)machine->stop < SERVICES ? machine->waits[machine->stop] : 0;
        if (!wait || (passed && wait != first_wait) || passed + 1 == count || !machine->budget)
            break;
        first_wait = wait;
    }
    fesetenv(&callers);
    return passed;
}
