/* The timing model, as Python sees it. cffi reads this file. */
#pragma once

#include "core/api.h"

#define TIMED_QUANTUM 8192 /* the most instructions in one turn, which limits the size of the queues */
#define MAX_CACHE_BANKS 16
#define TIMELINE_LIMIT 200000

/* The counters up to COUNT_CYCLES have the same numbers as the PI_PERF_ events. */
enum Counter {
    COUNT_ACTIVE = 0,
    COUNT_INSTRUCTIONS = 1,
    COUNT_LOAD_STALLS = 2,
    COUNT_JUMP_STALLS = 3,
    COUNT_FETCH_STALLS = 4,
    COUNT_LOADS = 5,
    COUNT_STORES = 6,
    COUNT_JUMPS = 7,
    COUNT_BRANCHES = 8,
    COUNT_TAKEN = 9,
    COUNT_COMPRESSED = 10,
    COUNT_L2_LOADS = 12,
    COUNT_L2_STORES = 13,
    COUNT_L2_LOAD_STALLS = 14,
    COUNT_L2_STORE_STALLS = 15,
    COUNT_BANK_STALLS = 16,
    COUNT_CYCLES = 17,
    COUNT_BRANCH_STALLS,
    COUNT_MULTIPLY_STALLS,
    COUNT_DIVIDE_STALLS,
    COUNT_FPU_STALLS,
    COUNT_ASLEEP,
    COUNTERS,
};

typedef struct {
    uint32_t l1_banks, fpus, l2_latency, fdiv_latency;
    uint32_t cache_line, cache_ways, private_cache, shared_cache, shared_cache_banks, private_miss,
        shared_miss;
    uint32_t dma_latency, dma_bytes_per_cycle;
} Chip;

typedef struct {
    uint32_t *tags;
    uint32_t set_mask;
    uint8_t random;
} Cache;

typedef struct {
    Cache cache;
    uint64_t *arrivals; /* the cycle in which each line arrives */
    uint64_t free_at;   /* when the current refill ends; a bank refills one line at a time */
} CacheBank;

/* A request for a resource that the cores share. It comes `delay` cycles after the core's previous
 * request. */
typedef struct {
    uint32_t delay, slot, resource;
} Request;

typedef struct {
    uint64_t time; /* the cycle that this core's replay has reached */
    uint64_t counters[COUNTERS];
    uint32_t delay; /* cycles since the last queued request */
    uint32_t queued, replayed;
    Request *queue;
    uint32_t line, next_pc, last_slot;
    bool branched; /* the last instruction was a branch */
    uint8_t late_register, fpu;
    Cache cache;
} TimedCore;

/* A core sleeps for a reason, or runs if there is none. With NO_CORE, the DMA moves some bytes. */
typedef struct {
    int track;
    enum Wait reason;
    uint64_t bytes, start, end;
} Span;

typedef struct {
    Span *items;
    uint32_t count, capacity;
    Span open[CORES];
    uint64_t dma_free_at;
} Timeline;

typedef struct {
    Observer observer;
    Chip chip;
    int line_shift;
    TimedCore cores[CORES];
    CacheBank shared_cache[MAX_CACHE_BANKS];
    uint64_t free_at[96];
    uint64_t *stalls, *executions; /* for each halfword of code, summed over the cores */
    uint32_t
        stall_rows[COUNTERS]; /* where in `stalls` each cause is counted: at 0, unless they are kept apart */
    struct Plan **plans;      /* two for each halfword: for one instruction, and for a block */
    struct Plan *unsettled;   /* a list of those that have been followed in the last turn */
    uint32_t plan_count, unsettled_core;
    Timeline timeline;
} Timing;

bool timing_open(Timing *timing, uint32_t code_size);
void timing_close(Timing *timing);
void timing_reset(Timing *timing, bool keep_caches);
int timing_next(Timing *timing, uint32_t awake);
void timeline_subscribe(Timing *timing);
void timeline_turn(Timing *timing, int core, enum Wait reason);
