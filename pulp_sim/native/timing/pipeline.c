/* Counts the cycles that an instruction takes on its own core. Any cost that depends on the other cores is
 * queued as a request, for replay.c to resolve. */
#include <stddef.h>

#include "timing/timing.h"

#define TAKEN_BRANCH_PENALTY 2
#define JUMP_PENALTY 1
#define MULH_PENALTY 4
#define DIVIDE_BASE 3

/* The part of a core's state that changes with nearly every instruction, held in the host's registers. */
typedef struct {
    Timing *timing;
    TimedCore *core;
    Request *end; /* of its queue */
    uint32_t delay, slot, line;
} Pipeline;

INLINE void stall(Pipeline *pipe, int counter, uint32_t cycles)
{
    pipe->delay += cycles;
    pipe->core->counters[counter] += cycles;
    pipe->timing->stalls[pipe->slot] += cycles;
}

INLINE void request(Pipeline *pipe, uint32_t resource)
{
    *pipe->end++ = (Request){pipe->delay, pipe->slot, resource};
    pipe->delay = 0;
}

/* The core buffers one line of code, so it accesses the cache only when it moves to another line. */
INLINE void fetch(Pipeline *pipe, uint32_t address)
{
    uint32_t line = address >> pipe->timing->line_shift, entry;
    if (line == pipe->line)
        return;
    pipe->line = line;
    if (!cache_fetch(&pipe->core->cache, pipe->timing->chip.cache_ways, line, &entry))
        request(pipe, line);
}

static uint32_t divide_cycles(const Instruction *it, uint32_t divisor)
{
    if (it->operation == OP_DIV && (int32_t)divisor < 0)
        return DIVIDE_BASE - 1 + __builtin_clz(-divisor);
    return divisor ? DIVIDE_BASE + __builtin_clz(divisor) : 1;
}

INLINE void access(Pipeline *pipe, const Instruction *it, uint32_t address)
{
    const Timing *timing = pipe->timing;
    const Machine *machine = timing->observer.machine;
    bool store = it->operation == OP_STORE, in_l2 = address >= machine->code_address;
    pipe->core->counters[COUNT_LOADS + store]++;
    if (UNLIKELY(address % 4 + it->width > 4))
        stall(pipe, COUNT_LOAD_STALLS, 1);
    if (UNLIKELY(in_l2 !=
                 (machine->core == CONTROLLER))) { /* the slow memory is L2, or L1 for the controller */
        pipe->core->counters[COUNT_L2_LOADS + store]++;
        stall(pipe, COUNT_L2_LOAD_STALLS + store, timing->chip.l2_latency - 1);
    } else if (!in_l2) {
        request(pipe, address / 4 & (timing->chip.l1_banks - 1));
    }
}

/* Returns the register whose new value comes a cycle late, or 0. */
INLINE int execute(Pipeline *pipe, const Instruction *it, uint32_t detail)
{
    TimedCore *core = pipe->core;
    if (it->operation == OP_FLOAT || it->operation == OP_FLOAT_MIN_MAX)
        return request(pipe, core->fpu), 0;
    if (it->width)
        return access(pipe, it, detail), it->rd;
    if (it->operation <= OP_SUBTRACT)
        return 0;
    switch (it->operation) {
    case OP_MUL:
        return it->rd;
    case OP_MULH:
        stall(pipe, COUNT_MULTIPLY_STALLS, MULH_PENALTY);
        break;
    case OP_DIV:
    case OP_DIVU:
        stall(pipe, COUNT_DIVIDE_STALLS, divide_cycles(it, detail) - 1);
        break;
    case OP_BRANCH:
        core->counters[COUNT_BRANCHES]++;
        break;
    case OP_JUMP:
    case OP_JUMP_REGISTER:
        core->counters[COUNT_JUMPS]++;
        stall(pipe, COUNT_BRANCH_STALLS, JUMP_PENALTY);
        break;
    case OP_FLOAT_DIV:
        request(pipe, DIVIDER);
        stall(pipe, COUNT_DIVIDE_STALLS, pipe->timing->chip.fdiv_latency - 1);
        break;
    }
    return 0;
}

INLINE void run(Timing *timing, uint32_t pc, uint32_t count, const uint32_t *details)
{
    const Machine *machine = timing->observer.machine;
    TimedCore *core = &timing->cores[machine->core];
    Pipeline pipe = {timing, core, core->queue + core->queued, core->delay, core->last_slot, core->line};
    if (core->last_operation == OP_BRANCH && pc != core->next_pc) {
        core->counters[COUNT_TAKEN]++;
        stall(&pipe, COUNT_BRANCH_STALLS, TAKEN_BRANCH_PENALTY);
    }
    const Instruction *it = NULL;
    uint32_t first_pc = pc, slot = slot_of(machine, pc);
    int slow = core->slow_register;
    pipe.slot = slot;
    fetch(&pipe, pc);
    for (uint32_t n = 0; n < count; n++, pc += it->size, slot += it->size / 2) {
        it = &machine->decoded[pipe.slot = slot];
        fetch(&pipe, pc + it->size - 1);
        if (slow && UNLIKELY((slow == it->rs1) | (slow == it->rs2) | (slow == it->rs3)))
            /* GVSoC counts the wait for a product as one for a load. */
            stall(&pipe, it->operation == OP_JUMP_REGISTER ? COUNT_JUMP_STALLS : COUNT_LOAD_STALLS, 1);
        slow = execute(&pipe, it, details[n]);
        pipe.delay++;
        timing->executions[slot]++;
    }
    core->counters[COUNT_INSTRUCTIONS] += count;
    core->counters[COUNT_COMPRESSED] += 2 * count - (pc - first_pc) / 2;
    core->queued = pipe.end - core->queue;
    core->delay = pipe.delay;
    core->line = pipe.line;
    core->slow_register = slow;
    core->last_operation = it->operation;
    core->last_slot = pipe.slot;
    core->next_pc = pc;
}

void pipeline_step(Observer *observer, uint32_t pc, const Instruction *it, uint32_t detail)
{
    (void)it;
    run((Timing *)observer, pc, 1, &detail);
}

/* Only the last of the instructions may be a branch or a jump. */
void pipeline_steps(Observer *observer, uint32_t pc, uint32_t count, const uint32_t *details)
{
    run((Timing *)observer, pc, count, details);
}
