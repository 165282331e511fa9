/* What each step of a plan does on its own core. Any cost that depends on the other cores is queued as a
 * request, for replay.c to resolve. pipeline.c calls these as it reads a plan, and translated code has the
 * same calls in line, with constants for arguments. */
#pragma once

#include "timing/timing.h"

#define TAKEN_BRANCH_PENALTY 2
#define DIVIDE_BASE 3

/* For a rare call, so that the caller can keep the guest's registers in the host's. */
#define RARE OUT_OF_LINE __attribute__((preserve_all))

/* The part of a core's state that nearly every step needs, held in the host's registers. */
typedef struct {
    Timing *timing;
    TimedCore *core;
    Queue *queue;
    uint64_t at; /* the place of the current cycle in the queue */
    Last last;
    Tally *tallies;
    uint32_t bank_words, bank_mask; /* so many words from address 0 are in the banks */
    int line_shift;
    uint8_t fpu;
} Pipeline;

INLINE uint32_t end_of_banks(const Machine *machine)
{
    return machine->core == CONTROLLER ? 0 : machine->code_address;
}

INLINE void open_pipeline(Pipeline *pipe, Timing *timing, int line_shift)
{
    const Machine *machine = timing->observer.machine;
    TimedCore *core = &timing->cores[machine->core];
    *pipe = (Pipeline){timing,
                       core,
                       core->queue,
                       core->queued,
                       core->last,
                       timing->tallies,
                       end_of_banks(machine) / 4,
                       timing->chip.l1_banks - 1,
                       line_shift,
                       core->fpu};
}

INLINE void close_pipeline(const Pipeline *pipe)
{
    pipe->core->queued = pipe->at;
    pipe->core->last = pipe->last;
}

INLINE void request(Queue *queue, uint64_t at, uint32_t slot, uint8_t resource)
{
    queue->resources[at] = resource;
    queue->slots[at] = slot;
}

/* This and the other functions that take a place in the queue return the place at which the core goes on. */
INLINE uint64_t stall(Timing *timing, TimedCore *core, uint64_t at, uint32_t slot, int counter,
                      uint32_t cycles)
{
    count_stall(timing, core, slot, counter, cycles);
    if (LIKELY(cycles <= LONGEST_WRITTEN_STALL))
        return at + cycles;
    request(core->queue, at + 1, cycles - 2, PAUSE); /* the instruction may have a request at `at` */
    return at + 2;
}

/* The request has a place of its own, which stands for the first cycle of the wait. */
RARE uint64_t miss_line(Timing *timing, TimedCore *core, uint64_t at, uint32_t slot, uint32_t line)
{
    uint32_t *tag = &core->cache.tags[cache_victim(&core->cache, timing->chip.cache_ways, line)];
    if (*tag)
        core->queue->has_line[*tag - 1] = false;
    *tag = line + 1;
    core->queue->has_line[line] = true;
    request(core->queue, at, slot, line == line_of(slot, timing->line_shift) ? OWN_LINE : NEXT_LINE);
    return at + 1;
}

INLINE void step_fetch(Pipeline *pipe, uint32_t slot, uint32_t line)
{
    if (UNLIKELY(!pipe->queue->has_line[line]))
        pipe->at = miss_line(pipe->timing, pipe->core, pipe->at, slot, line);
}

INLINE void step_fpu(Pipeline *pipe, uint32_t slot)
{
    request(pipe->queue, pipe->at, slot, pipe->fpu);
}

INLINE void step_float_divide(Pipeline *pipe, uint32_t slot)
{
    request(pipe->queue, pipe->at, slot, DIVIDER);
    pipe->at = stall(pipe->timing, pipe->core, pipe->at, slot, COUNT_DIVIDE_STALLS,
                     pipe->timing->chip.fdiv_latency - 1);
}

INLINE uint32_t divide_cycles(const Instruction *it, uint32_t divisor)
{
    if (it->operation == OP_DIV && (int32_t)divisor < 0)
        return DIVIDE_BASE - 1 + __builtin_clz(-divisor);
    return divisor ? DIVIDE_BASE + __builtin_clz(divisor) : 1;
}

INLINE void step_divide(Pipeline *pipe, uint32_t slot, uint32_t divisor)
{
    pipe->at = stall(pipe->timing, pipe->core, pipe->at, slot, COUNT_DIVIDE_STALLS,
                     divide_cycles(&pipe->timing->observer.machine->decoded[slot], divisor) - 1);
}

INLINE void request_bank(Queue *queue, uint64_t at, uint32_t slot, uint32_t word, uint32_t bank_mask)
{
    request(queue, at, slot, word & bank_mask);
}

INLINE uint64_t any_access(Timing *timing, TimedCore *core, uint64_t at, uint32_t slot, uint32_t address)
{
    const Machine *machine = timing->observer.machine;
    const Instruction *it = &machine->decoded[slot];
    if (UNLIKELY(address % 4 + it->width > 4))
        at = stall(timing, core, at, slot, COUNT_LOAD_STALLS, 1);
    if (address < end_of_banks(machine))
        return request_bank(core->queue, at, slot, address / 4, timing->chip.l1_banks - 1), at;
    if (machine->core == CONTROLLER && address >= machine->code_address) /* its slow memory is L1 */
        return at;
    bool store = it->operation == OP_STORE;
    core->counters[COUNT_L2_LOADS + store]++;
    return stall(timing, core, at, slot, COUNT_L2_LOAD_STALLS + store, timing->chip.l2_latency - 1);
}

RARE uint64_t unusual_access(Timing *timing, TimedCore *core, uint64_t at, uint32_t slot, uint32_t address)
{
    return any_access(timing, core, at, slot, address);
}

/* Does what any_access does, with only the usual case in line. */
INLINE void step_access(Pipeline *pipe, uint32_t slot, uint32_t address, uint32_t width)
{
    /* Rotating moves any misalignment to the top bits. */
    uint32_t index = __builtin_rotateright32(address, width / 2);
    if (LIKELY(index < pipe->bank_words * (4 / width)))
        request_bank(pipe->queue, pipe->at, slot, index / (4 / width), pipe->bank_mask);
    else
        pipe->at = unusual_access(pipe->timing, pipe->core, pipe->at, slot, address);
}

/* The costs of a run of instructions that depend on the instruction before it. The arguments are those of its
 * first. The core buffers one line of code, so it accesses the cache only when it moves to another line. */
INLINE void enter_run(Pipeline *pipe, uint32_t slot, uint32_t size, int operation, int rs1, int rs2, int rs3)
{
    uint32_t next = pipe->last.slot + pipe->last.halfwords, line = line_of(slot, pipe->line_shift);
    if (pipe->last.is_branch && slot != next) {
        pipe->core->counters[COUNT_TAKEN]++;
        pipe->at = stall(pipe->timing, pipe->core, pipe->at, pipe->last.slot, COUNT_BRANCH_STALLS,
                         TAKEN_BRANCH_PENALTY);
    }
    if (line != line_of(next - 1, pipe->line_shift))
        step_fetch(pipe, slot, line);
    if (line != line_of(slot + size / 2 - 1, pipe->line_shift))
        step_fetch(pipe, slot, line + 1);
    if (is_late(pipe->last, rs1, rs2, rs3))
        pipe->at = stall(pipe->timing, pipe->core, pipe->at, slot, late_operand_counter(operation), 1);
}

INLINE Tally *tally_of(Tally *tallies, uint32_t slot, uint32_t length)
{
    return &tallies[2 * slot + (length > 1)];
}

RARE void open_tally(Timing *timing, uint32_t slot, uint32_t length)
{
    timing->open_tally(timing, slot, length);
}

/* The fixed costs of a plan are added up once for each turn, not each time that it is followed. */
INLINE Tally *count_run(Pipeline *pipe, uint32_t slot, uint32_t length)
{
    Tally *tally = tally_of(pipe->tallies, slot, length);
    if (UNLIKELY(tally->length != length))
        open_tally(pipe->timing, slot, length);
    tally->runs++;
    return tally;
}
