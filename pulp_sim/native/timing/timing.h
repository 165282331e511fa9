#pragma once

#include "core/machine.h"
#include "timing/api.h"

/* Request.resource: an L1 bank, an FPU, the float divider, or else the number of a line of code. */
#define FIRST_FPU 64
#define DIVIDER 80
#define END_OF_QUEUE 81

enum StepKind { STEP_FPU, STEP_ACCESS, STEP_FETCH, STEP_FLOAT_DIVIDE, STEP_DIVIDE };

/* Something whose cost is not fixed. It comes `delay` cycles after the step before it. */
typedef struct {
    enum StepKind kind;
    uint32_t delay, slot;
    uint32_t operand; /* the line to fetch, or the instruction's position in the run */
} Step;

typedef struct {
    uint32_t slot;
    uint16_t stalls[2]; /* the fixed ones of one instruction: for an operand, and for its operation */
    uint8_t causes[2];
} Cost;

/* What a run of `length` consecutive instructions costs. */
typedef struct Plan {
    uint32_t length, step_count;
    uint32_t delay; /* after the last step */
    uint32_t next_pc, last_slot;
    bool ends_in_branch;
    uint8_t late_register; /* its new value comes a cycle late */
    uint64_t runs;         /* whose fixed costs are not in the counters yet */
    struct Plan *next_unsettled;
    Cost *costs;
    uint32_t counts[COUNTERS];
    Step steps[];
} Plan;

INLINE bool reads_register(const Instruction *it, int number)
{
    return number && (number == it->rs1 || number == it->rs2 || number == it->rs3);
}

Plan *plan_for(const Timing *timing, uint32_t pc, uint32_t length);
int late_operand_counter(const Instruction *instruction);
void pipeline_settle(Timing *timing);
void pipeline_step(Observer *observer, uint32_t pc, const Instruction *instruction, uint32_t detail);
void pipeline_steps(Observer *observer, uint32_t pc, uint32_t count, const uint32_t *details);

/* Returns whether the line was in the cache. A missing line is loaded, and `*entry` is set to its index. */
static inline bool cache_fetch(Cache *cache, uint32_t ways, uint32_t line, uint32_t *entry)
{
    uint32_t first = (line & cache->set_mask) * ways;
    for (*entry = first; *entry < first + ways; ++*entry)
        if (cache->tags[*entry] == line)
            return true;
    /* An 8-bit linear-feedback shift register, with taps 8, 4, 3 and 2, picks the line to evict. */
    cache->random = cache->random << 1 | !__builtin_parity(cache->random & 0x8e);
    *entry = first + (cache->random & (ways - 1));
    cache->tags[*entry] = line;
    return false;
}
