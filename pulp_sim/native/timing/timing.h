#pragma once

#include "core/machine.h"
#include "timing/api.h"

/* What a core needs in a cycle. The L1 banks come first. */
enum Resource {
    FIRST_FPU = 64,
    /* Nothing. Each core has a number of its own for that, so that it never has to wait for it. */
    FIRST_IDLE = FIRST_FPU + CORES,
    DIVIDER = 128, /* from here on, a request takes more than a cycle of one resource */
    OWN_LINE,      /* of code: the one in which the instruction begins */
    NEXT_LINE,     /* the one after that */
    PAUSE,         /* a stall that is too long to write out. Its length is in place of the slot */
    FAR_AHEAD,     /* the replay's mark before a core that is not due yet */
    END_OF_QUEUE,
};

#define LONGEST_WRITTEN_STALL 20
/* Besides such a stall: two lines, a taken branch, a late operand, a misaligned access and its own cycle. */
#define MOST_CYCLES_PER_INSTRUCTION (LONGEST_WRITTEN_STALL + 7)
#define QUEUE_START 128 /* the replay makes a core wait by moving it back, by up to so many places */
#define QUEUE_SIZE (QUEUE_START + TIMED_QUANTUM * MOST_CYCLES_PER_INSTRUCTION + 1)

/* One turn of a core, with a place for each cycle that it would take if it never waited for another core. */
typedef struct Queue {
    uint8_t resources[QUEUE_SIZE];
    uint32_t slots[QUEUE_SIZE]; /* of the instruction, unless the cycle is idle */
    bool has_line[]; /* for each line of code, whether the core's cache has it. Here it needs no pointer */
} Queue;

typedef struct Cost {
    uint32_t slot;
    uint16_t stalls[2]; /* the fixed ones of one instruction: for an operand, and for its operation */
    uint8_t causes[2];
} Cost;

/* Counts the runs of a plan whose fixed costs are not in the counters yet. */
typedef struct Tally {
    uint32_t length; /* of the plan, or 0 if this is not in the list of the unsettled */
    uint32_t runs;
    Plan *plan;
    struct Tally *next;
} Tally;

INLINE uint32_t line_of(uint32_t slot, int line_shift)
{
    return slot >> (line_shift - 1);
}

INLINE bool is_late(Last last, int rs1, int rs2, int rs3)
{
    int late = last.late_register;
    return late && (late == rs1 || late == rs2 || late == rs3);
}

/* GVSoC counts the wait for a product as one for a load. */
INLINE int late_operand_counter(int operation)
{
    return operation == OP_JUMP_REGISTER ? COUNT_JUMP_STALLS : COUNT_LOAD_STALLS;
}

INLINE void count_stall(Timing *timing, TimedCore *core, uint32_t slot, int counter, uint64_t cycles)
{
    core->counters[counter] += cycles;
    timing->stalls[timing->stall_rows[counter] + slot] += cycles;
}

/* Returns the entry in which a missing line is to go. */
INLINE uint32_t cache_victim(Cache *cache, uint32_t ways, uint32_t line)
{
    /* An 8-bit linear-feedback shift register, with taps 8, 4, 3 and 2, picks the line to evict. */
    cache->random = cache->random << 1 | !__builtin_parity(cache->random & 0x8e);
    return (line & cache->set_mask) * ways + (cache->random & (ways - 1));
}

void pipeline_settle(Timing *timing);
void pipeline_open_tally(Timing *timing, uint32_t slot, uint32_t length);
void pipeline_step(Observer *observer, uint32_t pc, const Instruction *instruction, uint32_t detail);
void pipeline_steps(Observer *observer, uint32_t pc, uint32_t count, const uint32_t *details);
