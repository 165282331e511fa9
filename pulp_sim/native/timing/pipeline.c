/* Counts the cycles that an instruction takes on its own core. Any cost that depends on the other cores is
 * queued as a request, for replay.c to resolve. */
#include "timing/timing.h"

#define TAKEN_BRANCH_PENALTY 2
#define JUMP_PENALTY 1
#define MULH_PENALTY 4
#define DIVIDE_BASE 3

static inline void stall(Timing *timing, TimedCore *core, uint32_t slot, int counter, uint32_t cycles)
{
    core->delay += cycles;
    core->counters[counter] += cycles;
    timing->stalls[slot] += cycles;
}

static inline void request(TimedCore *core, uint32_t slot, uint32_t resource)
{
    core->queue[core->queued++] = (Request){core->delay, slot, resource};
    core->delay = 0;
}

/* The core buffers one line of code, so it accesses the cache only when it moves to another line. */
static inline void fetch(Timing *timing, TimedCore *core, uint32_t slot, uint32_t address)
{
    uint32_t line = address >> timing->line_shift, entry;
    if (line == core->line)
        return;
    core->line = line;
    if (!cache_fetch(&core->cache, timing->chip.cache_ways, line, &entry))
        request(core, slot, line);
}

static uint32_t divide_cycles(Machine *machine, const Instruction *it)
{
    uint32_t divisor = register_value(machine, it->rs2);
    if (it->operation == OP_DIV && (int32_t)divisor < 0)
        return DIVIDE_BASE - 1 + __builtin_clz(-divisor);
    return divisor ? DIVIDE_BASE + __builtin_clz(divisor) : 1;
}

static inline void access(Timing *timing, TimedCore *core, uint32_t slot, const Instruction *it,
                          uint32_t address)
{
    const Machine *machine = timing->observer.machine;
    bool store = it->operation == OP_STORE, in_l2 = address >= machine->code_address;
    core->counters[COUNT_LOADS + store]++;
    if (address % 4 + it->width > 4)
        stall(timing, core, slot, COUNT_LOAD_STALLS, 1);
    if (in_l2 != (machine->core == CONTROLLER)) { /* the slow memory is L2, or L1 for the controller */
        core->counters[COUNT_L2_LOADS + store]++;
        stall(timing, core, slot, COUNT_L2_LOAD_STALLS + store, timing->chip.l2_latency - 1);
    } else if (!in_l2) {
        request(core, slot, address / 4 & (timing->chip.l1_banks - 1));
    }
}

void pipeline_step(Observer *observer, uint32_t pc, const Instruction *it, uint32_t address)
{
    Timing *timing = (Timing *)observer;
    Machine *machine = observer->machine;
    TimedCore *core = &timing->cores[machine->core];
    uint32_t slot = slot_of(machine, pc);

    if (core->last_operation == OP_BRANCH && pc != core->next_pc) {
        core->counters[COUNT_TAKEN]++;
        stall(timing, core, core->last_slot, COUNT_BRANCH_STALLS, TAKEN_BRANCH_PENALTY);
    }
    fetch(timing, core, slot, pc);
    fetch(timing, core, slot, pc + it->size - 1);
    int slow = core->slow_register;
    if (slow &&
        (slow == it->rs1 || slow == it->rs2 || slow == it->rs3)) /* GVSoC counts a product as a load */
        stall(timing, core, slot, it->operation == OP_JUMP_REGISTER ? COUNT_JUMP_STALLS : COUNT_LOAD_STALLS,
              1);

    core->slow_register = 0;
    switch (it->operation) {
    case OP_LOAD:
    case OP_STORE:
        core->slow_register = it->rd;
        access(timing, core, slot, it, address);
        break;
    case OP_MUL:
        core->slow_register = it->rd;
        break;
    case OP_MULH:
        stall(timing, core, slot, COUNT_MULTIPLY_STALLS, MULH_PENALTY);
        break;
    case OP_DIV:
    case OP_DIVU:
        stall(timing, core, slot, COUNT_DIVIDE_STALLS, divide_cycles(machine, it) - 1);
        break;
    case OP_BRANCH:
        core->counters[COUNT_BRANCHES]++;
        break;
    case OP_JUMP:
    case OP_JUMP_REGISTER:
        core->counters[COUNT_JUMPS]++;
        stall(timing, core, slot, COUNT_BRANCH_STALLS, JUMP_PENALTY);
        break;
    case OP_FLOAT:
        request(core, slot, core->fpu);
        break;
    case OP_FLOAT_DIV:
        request(core, slot, DIVIDER);
        stall(timing, core, slot, COUNT_DIVIDE_STALLS, timing->chip.fdiv_latency - 1);
        break;
    }
    core->delay++;
    core->counters[COUNT_INSTRUCTIONS]++;
    timing->executions[slot]++;
    core->counters[COUNT_COMPRESSED] += it->size == 2;
    core->last_operation = it->operation;
    core->last_slot = slot;
    core->next_pc = pc + it->size;
}
