/* Index ranges, and how a range is divided among the cores. */
#pragma once

#include "pmsis.h"
#include "real.h"

/* Marks a function that must be inlined, so that it is specialised for its constant arguments. At -O0 it
 * is not forced, because that would overflow the stacks. */
#ifdef __OPTIMIZE__
#define SPECIALISED static inline __attribute__((always_inline))
#else
#define SPECIALISED static inline
#endif

/* Marks a function whose hot loop needs all the registers. */
#define NOINLINE __attribute__((noinline))

/* An optimisation barrier for an integer or pointer variable. It emits no instruction, and keeps the
 * computation of the variable at this point in the code. It also stops the optimiser from replacing an
 * incremented pointer with a base plus an index, which is slower because the core has no indexed load. */
#define PIN(variable) __asm__ volatile("" : "+r"(variable))

/* The same barrier for a float, on cores that have float registers. */
SPECIALISED float pinned(float value)
{
#ifdef __riscv_flen
    __asm__ volatile("" : "+f"(value));
#elif TWO_LANES /* it also keeps clang from doing the arithmetic in bfloat16, which would call a library */
    __asm__ volatile("" : "+r"(value));
#endif
    return value;
}

/* Returns **at, and then moves the pointer by `step` bytes. */
SPECIALISED float load_and_advance(const real_t **at, int step)
{
    float value;
#if XPULP_ASSEMBLY
    __asm__("p.lw %0, %2(%1!)" : "=r"(value), "+r"(*at) : "r"(step), "m"(**at));
#else
    value = **at;
    const char *next = (const char *)*at + step;
    PIN(next);
    *at = (const real_t *)next;
#endif
    return value;
}

SPECIALISED void store_and_advance(real_t **at, int step, float value)
{
#if XPULP_ASSEMBLY
    __asm__("p.sw %2, %3(%0!)" : "+r"(*at), "=m"(**at) : "r"(value), "r"(step));
#else
    **at = rounded(value);
    char *next = (char *)*at + step;
    PIN(next);
    *at = (real_t *)next;
#endif
}

/* The indices from `first` up to, but not including, `end`. The range is empty if end <= first. */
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

/* Counts how many of 0, step, 2 step, ... are below `limit`, which may be negative. It avoids dividing by
 * 1, because a division takes 30 cycles. */
static inline int steps_below(int limit, int step)
{
    if (limit <= 0)
        return 0;
    return step > 1 ? (limit + step - 1) / step : limit;
}

/* Returns this core's share of `count` items. The shares differ by one item at most. */
static inline struct range my_share(int count)
{
    unsigned core = pi_core_id();
    return (struct range){core * count / NUM_CORES, (core + 1) * count / NUM_CORES};
}
