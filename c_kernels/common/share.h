/* Index ranges, and how the cores share one out. */
#pragma once

#include "pmsis.h"

/* For bodies that their callers specialise with constants. Forced inlining at -O0 would overflow the stacks.
 */
#ifdef __OPTIMIZE__
#define SPECIALISED static inline __attribute__((always_inline))
#else
#define SPECIALISED static inline
#endif

/* For a hot loop that needs all the registers to itself. */
#define APART __attribute__((noinline))

/* Keeps the computation of an integer or pointer variable at this point of the code, and emits nothing. It
 * also hides how a pointer came about, so that the optimiser does not turn one that walks into a sum of
 * indices, on a core that has no indexed load. */
#define PIN(variable) __asm__ volatile("" : "+r"(variable))

/* The same for a float, on cores that have float registers. */
SPECIALISED float pinned(float value)
{
#ifdef __riscv_flen
    __asm__ volatile("" : "+f"(value));
#endif
    return value;
}

/* From `first` up to, but not including, `end`. It is empty if end <= first. */
struct range {
    int first, end;
};

static inline int imin(int a, int b)
{
    return a < b ? a : b;
}

static inline int imax(int a, int b)
{
    return a > b ? a : b;
}

/* How many of 0, step, 2 step, ... are below `limit`, which may be negative. A division takes 30 cycles. */
static inline int steps_below(int limit, int step)
{
    if (limit <= 0)
        return 0;
    return step > 1 ? (limit + step - 1) / step : limit;
}

/* This core's part of `count` items. The parts differ by one item at most. */
static inline struct range my_share(int count)
{
    unsigned core = pi_core_id();
    return (struct range){core * count / NUM_CORES, (core + 1) * count / NUM_CORES};
}
